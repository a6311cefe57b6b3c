import type { Epoch } from '@podpath/engine';
import type { Chunk } from '@podpath/snapshot/wire';
import { type AnyFacts, chunksIn, type HeldSource } from './held.ts';

/** A chunk that a load needs. Its cost is known first, and its content is read only if the whole load fits. */
export interface Slot {
  readonly hash: string;
  readonly fact: string;
  readonly bytes: number;
  readonly cost: number;
  chunk?: Chunk<unknown>;
}

export interface VersionedEpochs {
  version: string;
  latest: ReadonlyMap<string, Epoch>;
}

/**
 * What a process holds of one cluster. Loads may overlap and end in any order: a chunk is named by its content, and a
 * source carries its own version, so the worst that a late load can do is to leave something that is read again.
 */
export class Holding {
  sources: ReadonlyMap<string, HeldSource> = new Map();
  epochs: VersionedEpochs | undefined;
  /** Why its present state was last refused. */
  refusal: { error: Error; until: number } | undefined;
  chunkCost = 0;

  /** Nodes share chunk objects, which keeps N² table entries out of memory. */
  #slots = new Map<string, Slot>();
  #sourceCost = 0;
  #costInUse = 0;

  get cost(): number {
    return this.chunkCost + this.#sourceCost;
  }

  slot(hash: string): Slot | undefined {
    return this.#slots.get(hash);
  }

  add(slot: Slot): void {
    if (this.#slots.has(slot.hash)) return;
    this.#slots.set(slot.hash, slot);
    this.chunkCost += slot.cost;
  }

  keep(sources: ReadonlyMap<string, HeldSource>): void {
    this.sources = sources;
    this.#sourceCost = 0;
    for (const { cost } of sources.values()) this.#sourceCost += cost;
  }

  slotsOf(sources: Iterable<AnyFacts>): Map<string, Slot> {
    const used = new Set<Chunk<unknown>>();
    for (const facts of sources) for (const chunks of chunksIn(facts)) for (const chunk of chunks) used.add(chunk);
    const slots = [...used].flatMap(({ hash }) => this.#slots.get(hash) ?? []);
    return new Map(slots.map((slot) => [slot.hash, slot]));
  }

  /** Pruning visits every chunk of every node, so it waits until a good share of them may be unused. */
  pruneIfWorthIt(costKnownInUse: number): void {
    this.#costInUse = Math.max(this.#costInUse, costKnownInUse);
    if (this.chunkCost > this.#costInUse * 1.25 + 100_000) this.prune();
  }

  /** Lets go of the chunks that no source names any more. */
  prune(): void {
    this.#slots = this.slotsOf([...this.sources.values()].map(({ objects }) => objects));
    this.chunkCost = costOfSlots(this.#slots.values());
    this.#costInUse = this.chunkCost;
  }
}

export function costOfSlots(slots: Iterable<Slot>): number {
  let sum = 0;
  for (const { cost } of slots) sum += cost;
  return sum;
}
