export * from './providers.ts';
export * from './sessions.ts';
