export * from './cluster.ts';
export type { Fault } from './fault.ts';
export * from './host.ts';
export * from './lasting.ts';
export * from './overlay.ts';
export * from './partial.ts';
