import { LRUCache } from 'lru-cache';
import { BURST_SECONDS } from './limits.ts';
import { Problem } from './problem.ts';

/** Token buckets, in this process only: sharing them would cost each request a round trip. */
export class RateLimiter {
  readonly #buckets = new LRUCache<string, { level: number; at: number }>({ max: 50_000 });
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  take(id: string, perSecond: number, holder: string): void {
    const now = this.#now();
    const capacity = perSecond * BURST_SECONDS;
    const bucket = this.#buckets.get(id) ?? { level: capacity, at: now };
    const level = Math.min(capacity, bucket.level + (Math.max(0, now - bucket.at) / 1000) * perSecond);
    if (level < 1) {
      const detail = `The limit is ${perSecond} requests a second for each ${holder}.`;
      throw new Problem('rate-limited', detail, { retryAfterSeconds: 1 });
    }
    this.#buckets.set(id, { level: level - 1, at: now });
  }
}
