import { RULES } from './index.ts';
import type { RuleMetadata } from './rule.ts';

/** What the manual and `GET /v1/rules` say about each rule. */
export const ruleCatalogue: readonly RuleMetadata[] = RULES.map(
  ({ check, subsumes, waitsByItself, ...metadata }) => metadata,
);
