export type SightingMemory = [key: string, since: number][];

/** Lets a rule time something that it sees. A key that one evaluation does not ask for is forgotten. */
export class Sightings {
  readonly #now: number;
  readonly #previous: ReadonlyMap<string, number>;
  readonly #current = new Map<string, number>();

  constructor(now: number, previous: SightingMemory = []) {
    this.#now = now;
    this.#previous = new Map(previous);
  }

  /** What to hand to the next evaluation. */
  get memory(): SightingMemory {
    return [...this.#current];
  }

  /** Whether the previous evaluation saw it. */
  has(key: string): boolean {
    return this.#previous.has(key);
  }

  /** Notes that it is seen now, and gives the time since which it has been seen without a break. */
  since(key: string): number {
    const since = this.#previous.get(key) ?? this.#now;
    this.#current.set(key, since);
    return since;
  }
}
