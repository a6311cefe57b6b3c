import { type Chunk, type CollectedFact, type Fact, isCollected } from '@podpath/snapshot/wire';
import { memoize } from '../../view/index.ts';

/** Several times the chains of 10,000 services. */
const MOST_HINTS = 300_000;

/**
 * Finds a fact's entry by key, with indexes per chunk only: one for each node would cost nodes times chains. Nodes cut
 * their rules alike, so the chunk that held a key on one node is tried first on the next.
 */
export function finder<Entry>(
  keyOf: (entry: Entry) => string,
): (fact: Fact<Entry> | undefined, key: string) => Entry | undefined {
  const indexOf = memoize((chunk: Chunk<Entry>) => new Map(chunk.entries.map((entry) => [keyOf(entry), entry])));
  const searchOf = memoize((fact: CollectedFact<Entry>) => ({
    indexes: fact.chunks.map(indexOf),
    absent: new Set<string>(),
  }));
  const hints = new Map<string, number>();
  return (fact, key) => {
    if (!isCollected(fact)) return undefined;
    const { indexes, absent } = searchOf(fact);
    const hinted = indexes[hints.get(key) ?? 0]?.get(key);
    if (hinted || absent.has(key)) return hinted;
    const position = indexes.findIndex((index) => index.has(key));
    if (hints.size >= MOST_HINTS) hints.clear();
    if (position < 0) absent.add(key);
    else hints.set(key, position);
    return indexes[position]?.get(key);
  };
}
