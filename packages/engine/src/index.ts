export { diagnose } from './diagnosis/diagnose.ts';
export type * from './finding.ts';
export { ruleCatalogue } from './rules/catalogue.ts';
export type { Regression, RuleMetadata } from './rules/rule.ts';
