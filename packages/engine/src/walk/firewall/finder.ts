import { type Chunk, type CollectedFact, type Fact, isCollected } from '@podpath/snapshot/wire';
import { memoize } from '../../view/index.ts';

/** Several times the chains of 10,000 services. */
const MOST_HINTS = 300_000;

/** FNV-1a, cut to the integers that V8 stores in place. */
function hashOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
  return hash >> 2;
}

/**
 * Finds a fact's entry by key, with indexes per chunk only: one for each node would cost nodes times chains. An index
 * holds only hashes, so the store is free to let go of the entries. Nodes cut their rules alike, so the chunk that held
 * a key on one node is tried first on the next. It is counted from the end, where the shared chunks are.
 */
export function finder<Entry>(
  keyOf: (entry: Entry) => string,
): (fact: Fact<Entry> | undefined, key: string) => Entry | undefined {
  const hashesIn = memoize((chunk: Chunk<Entry>) => chunk.entries.map((entry) => hashOf(keyOf(entry))));
  const absentFrom = memoize((_fact: CollectedFact<Entry>) => new Set<string>());
  const hints = new Map<string, number>();
  const findIn = (chunk: Chunk<Entry> | undefined, key: string, hash: number): Entry | undefined =>
    chunk && hashesIn(chunk).includes(hash) ? chunk.entries.findLast((entry) => keyOf(entry) === key) : undefined;
  return (fact, key) => {
    if (!isCollected(fact)) return undefined;
    const [{ chunks }, hash, hint] = [fact, hashOf(key), hints.get(key)];
    const hinted = hint === undefined ? undefined : findIn(chunks.at(hint), key, hash);
    if (hinted || absentFrom(fact).has(key)) return hinted;
    for (const [position, chunk] of chunks.entries()) {
      const found = findIn(chunk, key, hash);
      if (!found) continue;
      if (hints.size >= MOST_HINTS) hints.clear();
      hints.set(key, position - chunks.length);
      return found;
    }
    absentFrom(fact).add(key);
    return undefined;
  };
}
