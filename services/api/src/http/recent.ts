import { LRUCache } from 'lru-cache';
import { LOOKUP_TTL_MS } from './limits.ts';

/** Remembers look-ups for a few seconds. Age is checked on use, by the wall clock, since a function may be frozen. */
export class RecentLookups<Value> {
  readonly #entries: LRUCache<string, { at: number; value: Promise<Value> }>;
  readonly #now: () => number;

  constructor(max: number, now: () => number) {
    this.#entries = new LRUCache({ max });
    this.#now = now;
  }

  /** Callers who ask at once share one look-up. It is handed the expired value, if there is one. */
  get(key: string, lookUp: (previous?: Promise<Value>) => Promise<Value>): Promise<Value> {
    const now = this.#now();
    const known = this.#entries.get(key);
    if (known && Math.abs(now - known.at) < LOOKUP_TTL_MS) return known.value;
    const value = lookUp(known?.value);
    this.#entries.set(key, { at: now, value });
    value.catch(() => this.forget(key));
    return value;
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }

  clear(): void {
    this.#entries.clear();
  }
}
