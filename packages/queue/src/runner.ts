import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DueWork, Handler, Hints, Job, Observer, Waker } from './handler.ts';
import { Lane } from './lane.ts';

const SWEEP_INTERVAL_MS = 1000;
const SWEEP_LIMIT = 500;

/** Work that the carrier has left for this long is run here: Redis may be down, or hold a dead worker's job. */
const OVERDUE_MS = 2000;

const DRAIN_POLL_MS = 250;

/** Takes wake-ups to whichever worker process is free. */
export interface Carrier extends Waker {
  readonly ready: boolean;
  /** Urgent wake-ups have a queue of their own, so that they never wait behind the others. */
  consume(kind: string, queue: { concurrency: number; isUrgent: boolean }, run: (key: string) => Promise<void>): void;
  /** Receives the wake-ups that name this worker. */
  listen(workerId: string, wake: Waker['wake']): void;
  /** Waits, briefly, until the wake-ups so far have been sent. For a process that is about to be frozen. */
  flush(): Promise<void>;
  close(): Promise<void>;
}

export interface RunnerOptions {
  handlers: Handler[];
  observer: Observer;
  /** Without one, every job runs in this process. */
  carrier?: Carrier;
}

export interface Runner extends Waker {
  /** When a sweep last got an answer for every kind. */
  sweptAt(): number | undefined;
  /** Starts nothing more, and waits for the jobs that are running. */
  stop(): Promise<void>;
}

function createLanes(handlers: Handler[], observer: Observer, job: Omit<Job, 'wake'>, carrier?: Carrier) {
  // Every lane and every sweep listens, which Node would otherwise report as a leak.
  setMaxListeners(0, job.signal);
  const runHere = (kind: string, key: string, hints?: Hints): void =>
    void lanes.find(({ handler }) => handler.kind === kind)?.lane.run(key, hints?.isUrgent);
  const wake = (kind: string, key: string, hints?: Hints): void => {
    if (carrier?.ready) carrier.wake(kind, key, hints);
    // Without a carrier, another worker finds its own work by its sweep.
    else if (hints?.workerId === undefined) runHere(kind, key, hints);
  };
  const lanes = handlers.map((handler) => ({ handler, lane: new Lane(handler, { ...job, wake }, observer) }));
  return { lanes, wake, runHere };
}

async function findDue(handler: Handler, lane: Lane, observer: Observer): Promise<DueWork[]> {
  const due = await handler.due(SWEEP_LIMIT);
  observer.swept(handler.kind, due[0] ? Math.max(0, Date.now() - due[0].dueAt) / 1000 : 0);
  for (const { key, isUrgent } of due) if (isUrgent) lane.hurry(key);
  return due.filter(({ key }) => !lane.holds(key));
}

/** Runs for ever: on wake-ups, and on a sweep of the outbox that makes up for any that were lost. */
export function startRunner({ handlers, observer, carrier }: RunnerOptions): Runner {
  const stopping = new AbortController();
  const workerId = randomUUID();
  const { lanes, wake, runHere } = createLanes(handlers, observer, { signal: stopping.signal, workerId }, carrier);
  const sweptAt = new Map<string, number>();

  async function sweep(handler: Handler, lane: Lane): Promise<void> {
    while (!stopping.signal.aborted) {
      try {
        for (const { key, dueAt, isUrgent } of await findDue(handler, lane, observer)) {
          if (Date.now() - dueAt > OVERDUE_MS) void lane.run(key, isUrgent);
          else wake(handler.kind, key, { isUrgent });
        }
        sweptAt.set(handler.kind, Date.now());
      } catch (error) {
        observer.trouble('cannot look for due work', error);
      }
      await sleep(SWEEP_INTERVAL_MS, undefined, { signal: stopping.signal }).catch(() => {});
    }
  }

  for (const { handler, lane } of lanes) {
    const { kind, concurrency } = handler;
    for (const isUrgent of handler.isUrgent ? [false, true] : [false])
      carrier?.consume(kind, { concurrency, isUrgent }, (key) => lane.run(key, isUrgent));
  }
  carrier?.listen(workerId, runHere);
  const sweeps = lanes.map(({ handler, lane }) => sweep(handler, lane));
  return {
    wake,
    sweptAt: () => (sweptAt.size === handlers.length ? Math.min(...sweptAt.values()) : undefined),
    async stop() {
      stopping.abort();
      await Promise.all([...sweeps, ...lanes.map(({ lane }) => lane.idle())]);
    },
  };
}

export interface DrainOptions extends Omit<RunnerOptions, 'carrier'> {
  /** When to start nothing more and abort the running jobs. Leave them a few seconds to end. */
  deadline: number;
}

/**
 * Runs what is due, straight from the outbox, and what that makes due within seconds: a fault is confirmed, and an alert
 * first retried, a moment after the job that began it. `finished` is false if time ran out, or a job failed.
 */
export async function drain({ handlers, observer, deadline }: DrainOptions): Promise<{ finished: boolean }> {
  const stopping = new AbortController();
  const timer = setTimeout(() => stopping.abort(), deadline - Date.now());
  const { lanes } = createLanes(handlers, observer, { signal: stopping.signal });
  const busy = (): boolean => lanes.some(({ lane }) => lane.busy);
  const allIdle = (): Promise<unknown> => Promise.all(lanes.map(({ lane }) => lane.idle()));
  try {
    while (Date.now() < deadline) {
      // A job that ends during the search may make work that the search has already passed.
      const wasBusy = busy();
      for (const { handler, lane } of lanes)
        for (const { key, isUrgent } of await findDue(handler, lane, observer)) void lane.run(key, isUrgent);
      if (wasBusy || busy()) await Promise.race([allIdle(), sleep(DRAIN_POLL_MS)]);
      else if (lanes.some(({ lane }) => lane.expecting)) await sleep(DRAIN_POLL_MS);
      else return { finished: !lanes.some(({ lane }) => lane.failing) };
    }
    return { finished: false };
  } finally {
    clearTimeout(timer);
    stopping.abort();
    await allIdle();
  }
}
