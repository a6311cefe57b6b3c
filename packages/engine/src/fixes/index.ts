export * from './agent.ts';
export * from './settings.ts';
export * from './shell.ts';
export * from './steps.ts';
