// No event says that a webhook works again. Its failures only stop, so they count as over when the next one is overdue.
import { hasRecurred } from '@podpath/snapshot/parse';
import type { WebhookFailure } from '@podpath/snapshot/wire';
import { MINUTE } from '../support/time.ts';
import type { Item } from './mirror.ts';

const SHORTEST_PAUSE_MS = 2 * MINUTE;
/** A controller that cannot make its pods tries ever less often, in the end every 1,000 s. */
const LONGEST_PAUSE_MS = 18 * MINUTE;

/** Failures that follow each other as a controller's retries do. */
interface Run {
  first: number;
  last: number;
  count: number;
}

/** A controller doubles its wait after each failure, so it waits about as long as it has been failing. */
function overdueAt({ first, last }: Run): number {
  return last + Math.min(Math.max(1.5 * (last - first), SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
}

function joined(run: Run, next: Run): Run {
  if (next.first > overdueAt(run)) return next;
  return { first: run.first, last: Math.max(run.last, next.last), count: run.count + next.count };
}

/** One entry for each webhook and kind of failure, however many workloads it holds up. A repeat does not change it. */
export function webhookFailuresIn(events: readonly Item[], now: number): WebhookFailure[] {
  const latest = new Map<string, { call: WebhookFailure; run: Run }>();
  const inOrder = events
    .filter(({ at }) => Number.isFinite(at))
    .map(({ entry, at, repeats }) => ({
      entry,
      run: { first: repeats?.since ?? at, last: at, count: repeats?.count ?? 1 },
    }))
    .sort((a, b) => a.run.first - b.run.first);
  for (const { entry, run } of inOrder) {
    const { persists: _, ...call } = entry as WebhookFailure;
    const key = JSON.stringify(call);
    const before = latest.get(key)?.run;
    latest.set(key, { call, run: before ? joined(before, run) : run });
  }
  return [...latest]
    .filter(([, { run }]) => now - run.last < LONGEST_PAUSE_MS)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, { call, run }]) =>
      hasRecurred(run.count, run.last - run.first) && now < overdueAt(run) ? { ...call, persists: true } : call,
    );
}
