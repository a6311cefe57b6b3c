export * from './context.ts';
export * from './edits.ts';
export * from './no-shell/adapt.ts';
export * from './rancher.ts';
export * from './settings.ts';
export * from './shell.ts';
export * from './steps.ts';
