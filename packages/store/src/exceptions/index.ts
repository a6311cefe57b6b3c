export * from './exceptions.ts';
export * from './in-force.ts';
