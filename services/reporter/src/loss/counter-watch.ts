import type { GrownCounter } from '@podpath/snapshot/wire';
import type { Counter } from '../collect/counters.ts';
import { MINUTE, SECOND } from '../support/time.ts';

interface Reading {
  at: number;
  values: Map<string, number>;
}

const READ_EVERY_MS = MINUTE;
/** Trouble is established well within this, so an older reading is from before it. */
const ONSET_MS = 30 * SECOND;
/** Retransmits and some NICs' drops grow all day. They are news only at this many times their earlier pace. */
const TIMES_FASTER = 3;
const MAX_COUNTERS = 16;

function keyOf({ source, name, device }: Counter): string {
  return `${source} ${name} ${device}`;
}

/** Keeps readings of the drop counters from quiet times, to tell which of them grew with the trouble. */
export class CounterWatch {
  readonly #read: () => Promise<Counter[]>;
  #quiet: Reading[] = [];

  constructor(read: () => Promise<Counter[]>) {
    this.#read = read;
  }

  async noteQuiet(now: number): Promise<void> {
    if (now - (this.#quiet.at(-1)?.at ?? -Infinity) < READ_EVERY_MS) return;
    const values = new Map((await this.#read()).map((counter) => [keyOf(counter), counter.value]));
    this.#quiet = [...this.#quiet.slice(-2), { at: now, values }];
  }

  async grown(troubledSince: number, now: number): Promise<GrownCounter[]> {
    const before = this.#quiet.filter(({ at }, index) => index === 0 || at < troubledSince - ONSET_MS);
    const [base, earlier] = [before.at(-1), before.at(-2)];
    if (!base) return [];
    // With no earlier pace to compare, as just after a start, only a counter that stood at zero is surely news.
    const isJudged = (then: number): boolean => earlier !== undefined || then === 0;
    const grown = (await this.#read()).flatMap((counter) => {
      const { value, ...which } = counter;
      const then = base.values.get(keyOf(counter)) ?? value;
      const usualPace = earlier ? (then - (earlier.values.get(keyOf(counter)) ?? then)) / (base.at - earlier.at) : 0;
      const [grewBy, ms] = [value - then, now - base.at];
      return isJudged(then) && grewBy > Math.max(0, TIMES_FASTER * usualPace * ms)
        ? { ...which, grewBy, seconds: Math.round(ms / SECOND) }
        : [];
    });
    return grown.sort((a, b) => b.grewBy - a.grewBy).slice(0, MAX_COUNTERS);
  }
}
