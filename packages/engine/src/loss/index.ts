export type { Trouble } from './locate.ts';
export * from './loss.ts';
export * from './measurements.ts';
export { pairKey } from './pairs.ts';
export type { Side } from './places.ts';
export * from './tally.ts';
