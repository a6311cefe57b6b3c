// A node with 250 pods has some 600 kB of firewall rules that no other node shares, and most evaluations read none of
// them. So rule sets are held compressed, outside the heap, and are parsed when the engine asks for their entries.
import { getHeapStatistics } from 'node:v8';
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { type Chunk, RULE_SET_FACTS } from '@podpath/snapshot/wire';
import { LRUCache } from 'lru-cache';

/** Below this, compressing saves less than it costs. */
const LEAST_PACKED_BYTES = 2000;

/** Bytes of memory for each byte of JSON. A simulated node's tables take 1.9, and the engine's indexes come on top. */
const PARSED_COST = 2.2;
const UNPACKED_COST = 3;
const PACKED_COST = 0.3;
const COST_OF_A_CHUNK = 300;

/** The entries that were asked for last. Parsed, and with what the engine makes of them, they take a fifth of the heap. */
const unpacked = new LRUCache<PackedChunk, readonly unknown[]>({
  maxSize: Math.floor(getHeapStatistics().heap_size_limit / 5 / UNPACKED_COST),
});

class PackedChunk implements Chunk<unknown> {
  readonly hash: string;
  readonly #packed: Uint8Array;

  constructor(hash: string, json: string) {
    this.hash = hash;
    // A copy, because zlib returns a view of a larger buffer.
    this.#packed = new Uint8Array(deflateRawSync(json, { level: constants.Z_BEST_SPEED }));
  }

  get entries(): readonly unknown[] {
    const known = unpacked.get(this);
    if (known) return known;
    const json = inflateRawSync(this.#packed).toString();
    const entries = JSON.parse(json);
    unpacked.set(this, entries, { size: json.length });
    return entries;
  }
}

function isPacked(fact: string, bytes: number): boolean {
  return bytes >= LEAST_PACKED_BYTES && RULE_SET_FACTS.includes(fact);
}

/** The memory that a chunk will take, known before it is read. */
export function costOfChunk(fact: string, bytes: number): number {
  return COST_OF_A_CHUNK + Math.ceil(bytes * (isPacked(fact, bytes) ? PACKED_COST : PARSED_COST));
}

export function toChunk(fact: string, hash: string, json: string): Chunk<unknown> {
  return isPacked(fact, json.length) ? new PackedChunk(hash, json) : { hash, entries: JSON.parse(json) };
}
