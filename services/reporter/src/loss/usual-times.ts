import { lowerQuartile } from '../support/statistics.ts';
import { HOUR } from '../support/time.ts';

const SAMPLES_PER_STEP = 8;
/** The usual figure falls at once, and takes about this long to follow a rise that is too small to be slow. */
const RISES_OVER_MS = HOUR;
/** A path that stays slow for this long has moved, as a node does to another region. */
const SLOW_BECOMES_USUAL_MS = 24 * HOUR;
const MAX_PATHS = 1024;
const SLOW_BY_MICROS = 20_000;

interface Entry {
  micros: number;
  /** Of the last step at which the path was not slow. */
  at: number;
  samples: number[];
  isFirstStep: boolean;
}

/** Slow is both 20 ms and 100% above the usual. What the two processes may have added by running late is allowed for. */
export function isSlow(micros: number, usualMicros: number, lateMs = 0): boolean {
  return micros - lateMs * 1000 > usualMicros + Math.max(SLOW_BY_MICROS, usualMicros);
}

/** Each path's usual round trip. Paths go by the peer's name, so the figure outlives the peer's reboot. */
export class UsualTimes {
  readonly #entries = new Map<string, Entry>();

  of(path: string): number | undefined {
    return this.#entries.get(path)?.micros;
  }

  add(path: string, micros: number, now: number): void {
    const entry = this.#entries.get(path) ?? { micros, at: now, samples: [], isFirstStep: true };
    this.#entries.delete(path);
    this.#entries.set(path, entry);
    if (this.#entries.size > MAX_PATHS) this.#entries.delete(this.#entries.keys().next().value ?? '');
    entry.samples.push(micros);
    if (entry.isFirstStep) entry.micros = Math.min(entry.micros, micros);
    if (entry.samples.length < SAMPLES_PER_STEP) return;

    const recent = lowerQuartile(entry.samples) ?? micros;
    const elapsed = now - entry.at;
    entry.samples = [];
    entry.isFirstStep = false;
    if (isSlow(recent, entry.micros) && elapsed < SLOW_BECOMES_USUAL_MS) return;
    entry.micros += (recent - entry.micros) * (recent < entry.micros ? 1 : Math.min(elapsed / RISES_OVER_MS, 1));
    entry.at = now;
  }
}
