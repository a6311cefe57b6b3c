// A serverless worker runs only when it is called. This marks the moments in which one is running or has just been
// called, so that a busy fleet does not call one for every report. Losing the mark costs only a spare call.
import type { Mark } from './duty-mark.ts';
import type { Observer } from './handler.ts';

/** A worker looks for work once more this long after it last held the mark. */
export const DUTY_MS = 1000;

export interface Duty {
  /** Whether the caller should call a worker. For `DUTY_MS` afterwards, nobody else is told to. */
  claim(): Promise<boolean>;
  /** Keeps the mark for as long as the work lasts. */
  hold<Result>(work: () => Promise<Result>): Promise<Result>;
}

/** Without Redis, each process knows only of its own calls. */
export function createDuty(redisUrl: string | undefined, observer: Pick<Observer, 'trouble'>): Duty {
  let shared: Promise<Mark> | undefined;
  let claimedAt = Number.NEGATIVE_INFINITY;

  async function mark(onlyIfFree: boolean): Promise<boolean> {
    if (!redisUrl) return true;
    // Loaded late, to keep ioredis out of a cold start.
    shared ??= import('./duty-mark.ts').then(({ markInRedis }) => markInRedis(redisUrl, DUTY_MS, observer));
    return (await shared)(onlyIfFree);
  }

  return {
    async claim() {
      if (Date.now() - claimedAt < DUTY_MS || !(await mark(true))) return false;
      claimedAt = Date.now();
      return true;
    },
    async hold(work) {
      const renewal = setInterval(() => void mark(false), DUTY_MS / 2);
      try {
        return await work();
      } finally {
        clearInterval(renewal);
      }
    },
  };
}
