// `npm test` runs a few cases of each slow suite, and `npm run test:full` runs them all.
const FULL = process.env.PODPATH_TEST_FULL === 'true';

export function effort(quick: number, full: number): number {
  return FULL ? full : quick;
}

export function someOf<Item>(items: readonly Item[]): Item[] {
  return items.filter((_, index) => FULL || index % 4 === 0);
}
