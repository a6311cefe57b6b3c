// The one relation between rules: A is deeper than B. The order in which rules run is derived from it.
import { compareText, distinct, groupBy } from '../view/index.ts';
import type { Rule } from './rule.ts';

/**
 * In every link, the deeper rule explains failures first, and the shallower one is not asked about those.
 * - `outranks`: nothing more.
 * - `causes`: the deeper fault brings about the other. A finding of the other, on the same nodes or paths, becomes
 *   evidence of the deeper one.
 * - `hides`: the two faults are independent, and fail the same probes. The shallower rule gets those as `hidden`.
 */
export type Bearing = 'outranks' | 'causes' | 'hides';

export interface Link {
  deeper: Rule;
  bearing: Bearing;
  shallower: Rule;
}

type Rules = Rule | readonly Rule[];

export function link(deep: Rules, bearing: Bearing, shallow: Rules): Link[] {
  return [deep].flat().flatMap((deeper) => [shallow].flat().map((shallower) => ({ deeper, bearing, shallower })));
}

/** Each step outranks the next. Rules that share a step are not compared, so both may report. */
export function inTurn(...steps: Rules[]): Link[] {
  return steps.flatMap((step, index) => link(step, 'outranks', steps[index + 1] ?? []));
}

export class CauseGraph {
  /** Every rule, each after all that are deeper. Of rules that the links leave unordered, the lower id comes first. */
  readonly rules: readonly Rule[];

  readonly #linksTo: ReadonlyMap<Rule, Link[]>;
  readonly #deeper = new Map<Rule, Set<Rule>>();

  constructor(links: readonly Link[]) {
    this.#linksTo = groupBy(links, ({ shallower }) => shallower);
    const rules = distinct(links.flatMap(({ deeper, shallower }) => [deeper, shallower]));
    const depthOf = (rule: Rule): number => this.#findDeeper(rule, []).size;
    for (const rule of rules) depthOf(rule);
    // A rule always has more deeper rules than any of those has.
    this.rules = rules.sort((a, b) => depthOf(a) - depthOf(b) || compareText(a.id, b.id));
  }

  /** Directly, or through other rules. */
  isDeeper(rule: Rule, other: Rule): boolean {
    return this.#deeper.get(other)?.has(rule) ?? false;
  }

  /** Only a direct link counts. */
  has(deeper: Rule, bearing: Bearing, shallower: Rule): boolean {
    return this.#linksTo.get(shallower)?.some((one) => one.deeper === deeper && one.bearing === bearing) ?? false;
  }

  #findDeeper(rule: Rule, trail: readonly Rule[]): Set<Rule> {
    const known = this.#deeper.get(rule);
    if (known) return known;
    if (trail.includes(rule)) {
      const circle = [...trail.slice(trail.indexOf(rule)), rule].map(({ id }) => id).reverse();
      throw new Error(`these rules are each deeper than the next: ${circle.join(', ')}`);
    }
    const direct = (this.#linksTo.get(rule) ?? []).map(({ deeper }) => deeper);
    const all = new Set(direct.flatMap((deeper) => [deeper, ...this.#findDeeper(deeper, [...trail, rule])]));
    this.#deeper.set(rule, all);
    return all;
  }
}
