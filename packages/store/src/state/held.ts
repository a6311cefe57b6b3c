// What a process holds of one source. The engine remembers its work by object identity, so a fact and a source's
// `facts` each stay the same object for as long as they are unchanged. Nothing here is altered once it is made.
import { type Chunk, type Fact, isCollected } from '@podpath/snapshot/wire';
import type { FactNames } from './listing.ts';

export type AnyFacts = Readonly<Record<string, Fact<unknown>>>;

/** A source's facts with their chunks in place, before they are compared with those already held. */
export type FreshFacts = [name: string, fact: Fact<unknown>][];

/** What the engine keeps for a node, whatever its size; and for each chunk that a fact names. */
const COST_OF_A_SOURCE = 20_000;
const COST_OF_A_PART_OF_A_SOURCE = 3000;
const COST_OF_A_REFERENCE = 16;

export function costOfSource(wanted: FactNames, references: number): number {
  return (wanted ? COST_OF_A_PART_OF_A_SOURCE : COST_OF_A_SOURCE) + references * COST_OF_A_REFERENCE;
}

export function chunksIn(facts: AnyFacts): (readonly Chunk<unknown>[])[] {
  return Object.values(facts).map((fact) => (isCollected(fact) ? fact.chunks : []));
}

function isSameFact(a: Fact<unknown>, b: Fact<unknown>): boolean {
  if (!isCollected(a)) return !isCollected(b) && a.notCollected === b.notCollected;
  if (!isCollected(b) || a.since !== b.since || a.chunks.length !== b.chunks.length) return false;
  return a.chunks.every((chunk, index) => chunk.hash === b.chunks[index]?.hash);
}

export class HeldSource {
  static readonly NOTHING = new HeldSource(undefined, [], {});

  readonly cost: number;
  /** It may include facts of an earlier version. They are never handed out, but keep their identity if they return. */
  readonly objects: AnyFacts;
  readonly #version: string | undefined;
  /** The facts that are known to be of that version. */
  readonly #current: FactNames;
  #parts?: WeakMap<readonly string[], AnyFacts>;

  private constructor(version: string | undefined, current: FactNames, objects: AnyFacts) {
    this.#version = version;
    this.#current = current;
    this.objects = objects;
    const references = chunksIn(objects).reduce((sum, chunks) => sum + chunks.length, 0);
    this.cost = costOfSource(current, references);
  }

  has(version: string | undefined, wanted: FactNames): boolean {
    if (version === undefined || version !== this.#version) return false;
    const current = this.#current;
    return !current || (wanted?.every((name) => current.includes(name)) ?? false);
  }

  /** Only the wanted facts, so that an answer never depends on what was asked before. */
  facts(wanted: FactNames): AnyFacts {
    if (!wanted) return this.objects;
    this.#parts ??= new WeakMap();
    const part =
      this.#parts.get(wanted) ??
      Object.fromEntries(Object.entries(this.objects).filter(([name]) => wanted.includes(name)));
    this.#parts.set(wanted, part);
    return part;
  }

  with(version: string | undefined, wanted: FactNames, fresh: FreshFacts): HeldSource {
    const before = new Map(Object.entries(this.objects));
    const facts: FreshFacts = [
      ...[...before].filter(([name]) => wanted && !wanted.includes(name)),
      ...fresh.map(([name, fact]): FreshFacts[number] => {
        const previous = before.get(name);
        return [name, previous && isSameFact(previous, fact) ? previous : fact];
      }),
    ];
    const isSame = facts.length === before.size && facts.every(([name, fact]) => before.get(name) === fact);
    const known = version !== undefined && version === this.#version ? this.#current : [];
    const current = wanted && known && [...new Set([...known, ...wanted])];
    return new HeldSource(version, current, isSame && before.size > 0 ? this.objects : Object.fromEntries(facts));
  }
}
