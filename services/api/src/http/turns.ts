import { Problem } from './problem.ts';

/** Those who are turned away come back over this many seconds, not all at once. */
const SPREAD_SECONDS = 10;

export interface TurnLimits {
  atOnce: number;
  waiting: number;
  /** Completes "The limit is N …". */
  what: string;
}

/** Lets only a few of one caller's costly requests run at a time, so that they cannot starve anyone else's. */
export class Turns {
  readonly #lines = new Map<string, { active: number; waiting: (() => void)[] }>();
  readonly #limits: TurnLimits;

  constructor(limits: TurnLimits) {
    this.#limits = limits;
  }

  async take<Result>(caller: string, work: () => Promise<Result>): Promise<Result> {
    const { atOnce, waiting, what } = this.#limits;
    const line = this.#lines.get(caller) ?? { active: 0, waiting: [] };
    this.#lines.set(caller, line);
    if (line.waiting.length >= waiting) {
      const retryAfterSeconds = 1 + Math.floor(Math.random() * SPREAD_SECONDS);
      throw new Problem('rate-limited', `The limit is ${waiting} ${what}.`, { retryAfterSeconds });
    }
    if (line.active < atOnce) line.active++;
    else await new Promise<void>((resolve) => line.waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = line.waiting.shift();
      if (next) next();
      else if (--line.active === 0) this.#lines.delete(caller);
    }
  }
}
