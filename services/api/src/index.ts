export { createApp, createOperationsApp } from './app.ts';
export type { Services } from './services.ts';
