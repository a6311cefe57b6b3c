// When a node joins, every other node misses the same large chunks within the same second. One reporter is asked for
// them, and the others' reports wait a moment for its answer.
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';

/** After this a report is told what is missing, as if nobody had been asked. */
const PATIENCE_MS = 3000;

interface Asked {
  source: string;
  answered: Promise<void>;
  resolve(): void;
}

function askedOf(source: string): Asked {
  let resolve = (): void => {};
  const answered = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { source, answered, resolve };
}

/** The chunks that this process has lately asked reporters for. Losing it costs only bytes. */
export class ChunkRequests {
  readonly #asked = new LRUCache<string, Asked>({ max: 10_000, ttl: PATIENCE_MS });

  /** Says whether it waited for another source's chunks. If not, this source counts as asked. */
  async waitForOthers(clusterId: string, source: string, missing: readonly string[]): Promise<boolean> {
    const keys = missing.map((hash) => `${clusterId} ${hash}`);
    const ofOthers = keys.flatMap((key) => this.#asked.get(key) ?? []).filter((asked) => asked.source !== source);
    if (ofOthers.length === 0) {
      for (const key of keys) if (!this.#asked.has(key)) this.#asked.set(key, askedOf(source));
      return false;
    }
    await Promise.race([Promise.all(ofOthers.map(({ answered }) => answered)), sleep(PATIENCE_MS)]);
    return true;
  }

  stored(clusterId: string, hashes: Iterable<string>): void {
    for (const hash of hashes) this.#asked.get(`${clusterId} ${hash}`)?.resolve();
  }
}
