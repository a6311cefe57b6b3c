export * from './cluster.ts';
export * from './entries.ts';
export * from './ip.ts';
export * from './lists.ts';
export * from './memo.ts';
export * from './node.ts';
export * from './probes.ts';
export * from './services.ts';
