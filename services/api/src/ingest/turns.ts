import { Problem } from '../http/problem.ts';

/** Fewer than the database pool has connections, so that one busy cluster leaves most of them to the rest. */
const AT_ONCE = 3;

/** As many as are stored in a few seconds. When one node joins a large cluster, the others take turns over a minute. */
const MOST_WAITING = 500;
const SPREAD_SECONDS = 10;

interface Line {
  active: number;
  waiting: (() => void)[];
}

/** Lets only a few of one cluster's changes into the database at a time. */
export class Turns {
  readonly #lines = new Map<string, Line>();

  async take<Result>(clusterId: string, work: () => Promise<Result>): Promise<Result> {
    const line = this.#lines.get(clusterId) ?? { active: 0, waiting: [] };
    this.#lines.set(clusterId, line);
    if (line.waiting.length >= MOST_WAITING) {
      const retryAfterSeconds = 1 + Math.floor(Math.random() * SPREAD_SECONDS);
      throw new Problem('rate-limited', `The limit is ${MOST_WAITING} changes waiting for each cluster.`, {
        retryAfterSeconds,
      });
    }
    if (line.active < AT_ONCE) line.active++;
    else await new Promise<void>((resolve) => line.waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = line.waiting.shift();
      if (next) next();
      else if (--line.active === 0) this.#lines.delete(clusterId);
    }
  }
}
