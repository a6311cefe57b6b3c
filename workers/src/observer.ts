import type { Observer } from '@podpath/queue';
import type { Runtime } from '@podpath/runtime';

/** An outage is met several times a second, and is worth a line only now and then. */
const REPEAT_AFTER_MS = 30_000;

/** Turns what the queue sees into logs and metrics. */
export function observeQueue({ log, metrics, now }: Runtime): Observer {
  const loggedAt = new Map<string, number>();
  return {
    jobEnded({ kind, key, seconds, error }) {
      metrics.jobSeconds.observe({ kind, outcome: error ? 'failed' : 'done' }, seconds);
      if (error) log.error({ kind, key, err: error }, 'job failed, and will be tried again');
      else log.debug({ kind, key, seconds }, 'job done');
    },
    swept: (kind, lagSeconds) => metrics.queueLag.set({ kind }, lagSeconds),
    trouble(what, err) {
      if (now() - (loggedAt.get(what) ?? 0) < REPEAT_AFTER_MS) return;
      loggedAt.set(what, now());
      log.warn({ err }, what);
    },
  };
}
