import * as listed from './list.ts';
import type { Rule } from './rule.ts';

const numberOf = (name: string): number => Number(name.slice('rule'.length));

/** Deepest first. Each rule is told which faults the ones before it have not explained. */
export const RULES: readonly Rule[] = Object.entries(listed)
  .sort(([one], [other]) => numberOf(one) - numberOf(other))
  .map(([, rule]) => rule);
