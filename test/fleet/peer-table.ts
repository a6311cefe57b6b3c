import { type Chunk, chunkEntries, chunkHash, toWireChunk } from '@podpath/snapshot/wire';

/** A table with an entry for each node. It is cut once, so that N nodes' copies cost N buckets, not N × N entries. */
export class PeerTable<Entry> {
  readonly #fact: string;
  readonly #entries: readonly Entry[];
  readonly #buckets: Chunk<Entry>[];
  readonly #bucketOf = new Map<Entry, Chunk<Entry>>();

  constructor(fact: string, entries: readonly Entry[]) {
    this.#fact = fact;
    this.#entries = entries;
    this.#buckets = chunkEntries(fact, entries);
    for (const bucket of this.#buckets) for (const entry of bucket.entries) this.#bucketOf.set(entry, bucket);
  }

  /** The table as one node holds it, without the entry for itself. */
  without(index: number): Chunk<Entry>[] {
    const own = this.#entries[index] as Entry;
    return this.#buckets.flatMap((bucket) => {
      if (bucket !== this.#bucketOf.get(own)) return bucket;
      const entries = bucket.entries.filter((entry) => entry !== own);
      return entries.length > 0 ? { hash: chunkHash(toWireChunk(this.#fact, entries)), entries } : [];
    });
  }
}
