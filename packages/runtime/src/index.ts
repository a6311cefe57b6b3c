export * from './logger.ts';
export * from './metrics.ts';
export * from './runtime.ts';
export * from './secrets.ts';
export * from './settings.ts';
export * from './shutdown.ts';
