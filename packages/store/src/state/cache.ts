// The engine remembers its work by object identity, so a chunk, a fact and a source's `facts` each stay the same
// object for as long as they are unchanged. Nodes share chunk objects, which keeps N² table entries out of memory.
import { type Chunk, type Fact, type FactRef, isCollected } from '@podpath/snapshot/wire';
import type { SourceManifest } from './manifests.ts';

export type AnyFacts = Readonly<Record<string, Fact<unknown>>>;
type ReadChunks = (hashes: string[]) => Promise<Map<string, unknown[]>>;

const LOST_CHUNK = { notCollected: 'its stored content is missing from the database' };

function isUnchanged(fact: Fact<unknown> | undefined, ref: FactRef, since: number | undefined): boolean {
  if (!Array.isArray(ref)) return fact !== undefined && !isCollected(fact) && fact.notCollected === ref.notCollected;
  if (!isCollected(fact) || fact.since !== since || fact.chunks.length !== ref.length) return false;
  return fact.chunks.every((chunk, index) => chunk.hash === ref[index]);
}

/** One cluster's facts from the last load. Keep it between loads, and the next reads only what has changed. */
export class StateCache {
  /** Undefined unless `sources` is the present state as of that revision. */
  revision: number | undefined;
  sources: ReadonlyMap<string, AnyFacts> = new Map();

  readonly #onlyFacts: ReadonlySet<string> | undefined;
  #chunks = new Map<string, Chunk<unknown>>();
  #chunksAfterPruning = 0;

  /** With `onlyFacts`, every other fact is left in the database. */
  constructor(onlyFacts?: readonly string[]) {
    this.#onlyFacts = onlyFacts && new Set(onlyFacts);
  }

  async resolve(manifests: Map<string, SourceManifest>, read: ReadChunks): Promise<Map<string, AnyFacts>> {
    const chunks = this.#chunks;
    const missing = new Set<string>();
    for (const { manifest } of manifests.values()) {
      for (const [, ref] of this.#wanted(manifest)) {
        if (Array.isArray(ref)) for (const hash of ref) if (!chunks.has(hash)) missing.add(hash);
      }
    }
    for (const [hash, entries] of await read([...missing])) chunks.set(hash, { hash, entries });
    return new Map([...manifests].map(([name, source]) => [name, this.#factsOf(name, source, chunks)]));
  }

  keep(sources: ReadonlyMap<string, AnyFacts>, revision: number | undefined): void {
    this.sources = sources;
    this.revision = revision;
    // Pruning visits every chunk of every node, so it waits until a good share of them may be unused.
    if (this.#chunks.size <= this.#chunksAfterPruning * 1.5 + 100) return;
    this.#chunks = new Map();
    for (const facts of sources.values()) {
      for (const fact of Object.values(facts)) {
        if (isCollected(fact)) for (const chunk of fact.chunks) this.#chunks.set(chunk.hash, chunk);
      }
    }
    this.#chunksAfterPruning = this.#chunks.size;
  }

  #wanted(manifest: SourceManifest['manifest']): [string, FactRef][] {
    return Object.entries(manifest).filter(([name]) => this.#onlyFacts?.has(name) ?? true);
  }

  #factsOf(source: string, { manifest, since }: SourceManifest, chunks: Map<string, Chunk<unknown>>): AnyFacts {
    const known = this.sources.get(source);
    const before = new Map(Object.entries(known ?? {}));
    const facts = this.#wanted(manifest).map(([name, ref]): [string, Fact<unknown>] => {
      const previous = before.get(name);
      if (previous && isUnchanged(previous, ref, since[name])) return [name, previous];
      if (!Array.isArray(ref)) return [name, ref];
      const parts = ref.map((hash) => chunks.get(hash));
      return [name, parts.every((part) => part !== undefined) ? { chunks: parts, since: since[name] } : LOST_CHUNK];
    });
    const same = facts.length === before.size && facts.every(([name, fact]) => before.get(name) === fact);
    return known && same ? known : Object.fromEntries(facts);
  }
}
