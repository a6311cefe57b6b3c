import type { Starvation } from '@podpath/snapshot/wire';
import { SECOND } from '../support/time.ts';

/** A busy machine runs a waking process some tens of milliseconds late. At this, probes begin to look lost. */
export const STARVED_MS = 200;
const LASTING_MS = 30 * SECOND;

/** The `starved` fact. It holds one figure for a whole spell, unless that doubles. */
export class StarvationWatch {
  fact: Starvation[] = [];
  /** Since when the lateness has disagreed with the fact. */
  #disagreesSince: number | undefined;

  note(lateMillis: number, now: number, cpuPressure: () => number | undefined): void {
    const [known] = this.fact;
    const isFed = lateMillis < (known ? STARVED_MS / 2 : STARVED_MS);
    const agrees = known ? !isFed && lateMillis < 2 * known.lateMillis : isFed;
    this.#disagreesSince = agrees ? undefined : (this.#disagreesSince ?? now);
    if (now - (this.#disagreesSince ?? now) < LASTING_MS) return;
    this.#disagreesSince = undefined;
    this.fact = isFed ? [] : [{ lateMillis, cpuPressure: cpuPressure() }];
  }
}
