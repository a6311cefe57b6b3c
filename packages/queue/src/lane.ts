import type { Handler, Job, Observer } from './handler.ts';
import { watchSlowdown } from './slowdown.ts';

/** Later due times are left to the sweep. */
const TIMER_HORIZON_MS = 12_000;

/** A key that fails rests for this long, so that it cannot keep its lane busy. */
const REST_AFTER_FAILURE_MS = 2000;

/** After this many urgent jobs in a row, the one that has waited longest has its turn. So nothing starves. */
const MOST_URGENT_IN_A_ROW = 7;

/**
 * A long backlog would take all the processor time that it can get, and an API on the same cores would then lose the
 * reports of new failures. So the more a worker is slowed, the less often it starts a job that is not urgent: at half
 * its speed once in a step, at a third once in two steps, and so on.
 */
const PACE = { backlog: 5, leastSlowdown: 1.5, stepMs: 250, longestMs: 1000 };

/** Runs one kind of job in this process: the urgent first, otherwise in order, and each key at most once at a time. */
export class Lane {
  readonly #handler: Handler;
  readonly #job: Job;
  readonly #observer: Observer;
  readonly #waiting = new Map<string, (() => void)[]>();
  readonly #urgent = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #resting = new Set<string>();
  readonly #slowdown: () => number;
  #urgentInARow = 0;
  #isPausing = false;

  constructor(handler: Handler, job: Job, observer: Observer, slowdown = watchSlowdown()) {
    this.#slowdown = slowdown;
    this.#handler = handler;
    this.#job = job;
    this.#observer = observer;
    job.signal.addEventListener('abort', () => this.#dropWaiting());
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  /** Whether a job waits for a pause to end, or has asked to run again within seconds. */
  get expecting(): boolean {
    return this.#waiting.size > 0 || this.#timers.size > this.#resting.size;
  }

  get failing(): boolean {
    return this.#resting.size > 0;
  }

  /** Whether the key is already being dealt with here. */
  holds(key: string): boolean {
    return this.#waiting.has(key) || this.#running.has(key) || this.#resting.has(key);
  }

  /** Moves a key to the front, if it is waiting. */
  hurry(key: string): void {
    if (this.#waiting.has(key)) this.#urgent.add(key);
  }

  /** Resolves once a run that began after this call has ended, or the lane has declined. It never rejects. */
  run(key: string, isUrgent = false): Promise<void> {
    if (this.#job.signal.aborted || this.#resting.has(key)) return Promise.resolve();
    return new Promise((resolve) => {
      const callers = this.#waiting.get(key);
      if (callers) callers.push(resolve);
      else this.#waiting.set(key, [resolve]);
      if (isUrgent) this.hurry(key);
      this.#startWaiting();
    });
  }

  async idle(): Promise<void> {
    while (this.busy) await Promise.all(this.#running.values());
  }

  #firstFree(keys: Iterable<string>): string | undefined {
    for (const key of keys) if (!this.#running.has(key)) return key;
    return undefined;
  }

  #next(): string | undefined {
    const mayBeUrgent = this.#isPausing || this.#urgentInARow < MOST_URGENT_IN_A_ROW;
    const urgent = mayBeUrgent ? this.#firstFree(this.#urgent) : undefined;
    if (urgent !== undefined) this.#urgentInARow++;
    if (urgent !== undefined || this.#isPausing) return urgent;
    this.#urgentInARow = 0;
    if (this.#handler.isUrgent && this.#waiting.size >= PACE.backlog) this.#pauseIfSlowed();
    return this.#firstFree(this.#waiting.keys());
  }

  #pauseIfSlowed(): void {
    const slowdown = this.#slowdown();
    if (slowdown < PACE.leastSlowdown) return;
    const pauseMs = Math.min((slowdown - 1) * PACE.stepMs, PACE.longestMs);
    this.#isPausing = true;
    setTimeout(() => {
      this.#isPausing = false;
      this.#startWaiting();
    }, pauseMs).unref();
  }

  #startWaiting(): void {
    while (this.#running.size < this.#handler.concurrency) {
      const key = this.#next();
      if (key === undefined) return;
      const callers = this.#waiting.get(key) ?? [];
      this.#waiting.delete(key);
      this.#urgent.delete(key);
      const finished = this.#execute(key).then(() => {
        this.#running.delete(key);
        for (const resolve of callers) resolve();
        this.#startWaiting();
      });
      this.#running.set(key, finished);
    }
  }

  async #execute(key: string): Promise<void> {
    // PGlite answers without yielding, so a run of jobs would otherwise keep requests waiting.
    await new Promise(setImmediate);
    this.#resting.delete(key);
    const startedAt = performance.now();
    let error: unknown;
    try {
      const dueAt = await this.#handler.run(key, this.#job);
      // A run that came early and found nothing to do says nothing, and the key's timer stands.
      if (dueAt !== undefined) this.#cancelTimer(key);
      const delay = (dueAt ?? Infinity) - Date.now();
      if (delay < TIMER_HORIZON_MS) this.#after(key, delay, () => this.run(key, this.#handler.isUrgent?.(key)));
    } catch (failure) {
      error = failure;
      this.#resting.add(key);
      this.#after(key, REST_AFTER_FAILURE_MS, () => {});
    }
    this.#observer.jobEnded({ kind: this.#handler.kind, key, seconds: (performance.now() - startedAt) / 1000, error });
  }

  /** A key has one timer, which also ends its rest. */
  #after(key: string, delay: number, action: () => void): void {
    this.#cancelTimer(key);
    const fire = (): void => {
      this.#timers.delete(key);
      this.#resting.delete(key);
      action();
    };
    this.#timers.set(key, setTimeout(fire, Math.max(delay, 0) + 1).unref());
  }

  #cancelTimer(key: string): void {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
  }

  #dropWaiting(): void {
    for (const resolve of [...this.#waiting.values()].flat()) resolve();
    this.#waiting.clear();
    this.#urgent.clear();
  }
}
