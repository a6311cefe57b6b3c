import { type CollectedFact, entriesOf, type Fact, isCollected } from '@podpath/snapshot/wire';
import { memoize } from './memo.ts';

const flatten = memoize((fact: CollectedFact<unknown>) => entriesOf(fact));

/** As `entriesOf`, but the same list each time, so that work on it can be remembered. */
export function stableEntries<Entry>(fact: Fact<Entry> | undefined): readonly Entry[] | undefined {
  if (!isCollected(fact)) return undefined;
  return fact.chunks.length === 1 ? fact.chunks[0]?.entries : (flatten(fact) as readonly Entry[]);
}

/** When a fact last changed; the distant past if that is not known. */
export function changedAt(fact: Fact<unknown> | undefined): number {
  return (isCollected(fact) && fact.since) || Number.NEGATIVE_INFINITY;
}
