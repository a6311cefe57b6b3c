import { RULES } from './graph.ts';
import type { RuleMetadata } from './rule.ts';

/** The groups' titles, in the order in which the manual and `/docs/rules` show them. */
export const RULE_GROUPS: Record<RuleMetadata['group'], string> = {
  overlay: 'Overlay',
  host: 'Host',
  addresses: 'Addresses and agents',
  services: 'Services and DNS',
  policy: 'Network policies',
  windows: 'Windows',
  partial: 'Partial failures',
  general: 'Any cluster',
};

/** What the manual and `GET /v1/rules` say about each rule. */
export const ruleCatalogue: readonly RuleMetadata[] = RULES.map(({ check, waitsByItself, ...metadata }) => metadata);
