export * from './incidents.ts';
export * from './statuses.ts';
