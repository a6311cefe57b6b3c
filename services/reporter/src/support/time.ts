export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

/** Milliseconds on a clock that NTP cannot step. */
export function monotonic(): number {
  return process.uptime() * SECOND;
}

/** Doubles with each failure. The jitter keeps a fleet from returning all at once. */
export function backoffMs(failures: number, longestMs: number): number {
  const ceiling = Math.min(longestMs, SECOND * 2 ** (failures - 1));
  return ceiling * (0.5 + Math.random() / 2);
}

/** The wait that a Retry-After header asks for, in milliseconds. */
export function parseRetryAfter(header = ''): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - Date.now();
  return ms > 0 ? ms : undefined;
}

/** Ends early, and without an error, when the signal aborts. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Alarm(signal).wait(ms);
}

/** Waits for the work, but no longer than this. Undefined if it has not ended by then. */
export async function atMost<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), ms);
  });
  try {
    return await Promise.race([work, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

/** A sleep that others can cut short. A ring while nobody waits ends the next wait at once. */
export class Alarm {
  readonly #signal: AbortSignal;
  #rung = false;
  #wake: (() => void) | undefined;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(ms: number): Promise<void> {
    if (!this.#rung && !this.#signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          this.#signal.removeEventListener('abort', wake);
          this.#wake = undefined;
          resolve();
        };
        const timer = setTimeout(wake, Math.max(0, ms));
        this.#signal.addEventListener('abort', wake);
        this.#wake = wake;
      });
    }
    this.#rung = false;
  }
}
