export * from './fixtures.ts';
export * from './receiver.ts';
