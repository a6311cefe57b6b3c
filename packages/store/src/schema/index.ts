export * from './alerts.ts';
export * from './columns.ts';
export * from './evaluations.ts';
export * from './facts.ts';
export * from './history.ts';
export * from './incidents.ts';
export * from './tenancy.ts';
