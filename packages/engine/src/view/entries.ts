import { type Chunk, type CollectedFact, entriesOf, type Fact, isCollected } from '@podpath/snapshot/wire';
import { memoize } from './memo.ts';

const flatten = memoize((fact: CollectedFact<unknown>) => entriesOf(fact));

/** As `entriesOf`, but the same list each time, so that work on it can be remembered. */
export function stableEntries<Entry>(fact: Fact<Entry> | undefined): readonly Entry[] | undefined {
  if (!isCollected(fact)) return undefined;
  return fact.chunks.length === 1 ? fact.chunks[0]?.entries : (flatten(fact) as readonly Entry[]);
}

/** For rule sets. Their entries are too many to keep a list of for each node, so a question is put to each chunk once. */
export function anyChunk<Entry>(
  test: (entries: readonly Entry[]) => boolean,
): (fact: Fact<Entry> | undefined) => boolean {
  const ofChunk = memoize((chunk: Chunk<Entry>) => test(chunk.entries));
  const ofFact = memoize((fact: CollectedFact<Entry>) => fact.chunks.some(ofChunk));
  return (fact) => isCollected(fact) && ofFact(fact);
}

/** When a fact last changed; the distant past if that is not known. */
export function changedAt(fact: Fact<unknown> | undefined): number {
  return (isCollected(fact) && fact.since) || Number.NEGATIVE_INFINITY;
}
