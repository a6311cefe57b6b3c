import type { Reserve } from './body.ts';
import { BODY_LIMITS, REPORT_LIMITS } from './limits.ts';
import { Problem } from './problem.ts';

/** Smaller bodies are never held up, so large ones cannot crowd out the fleet's ordinary reports. */
const FREE_BYTES = BODY_LIMITS.sentBytes;
const PER_ORG_BYTES = REPORT_LIMITS.inflatedBytes;
const TOTAL_BYTES = 2 * PER_ORG_BYTES;

/** Bounds the memory that the large bodies in progress hold together, and one organisation's share of it. */
export class BodyBudget {
  readonly #byOrg = new Map<string, number>();
  #total = 0;

  async within<Result>(orgId: string, work: (reserve: Reserve) => Promise<Result>): Promise<Result> {
    let size = 0;
    let held = 0;
    try {
      return await work((bytes) => {
        size += bytes;
        const more = Math.max(0, size - FREE_BYTES) - held;
        if (more === 0) return;
        if (this.#total + more > TOTAL_BYTES || (this.#byOrg.get(orgId) ?? 0) + more > PER_ORG_BYTES) {
          throw new Problem('rate-limited', 'Too many large bodies are in progress at once.', { retryAfterSeconds: 1 });
        }
        held += more;
        this.#add(orgId, more);
      });
    } finally {
      if (held > 0) this.#add(orgId, -held);
    }
  }

  #add(orgId: string, bytes: number): void {
    const used = (this.#byOrg.get(orgId) ?? 0) + bytes;
    if (used > 0) this.#byOrg.set(orgId, used);
    else this.#byOrg.delete(orgId);
    this.#total += bytes;
  }
}
