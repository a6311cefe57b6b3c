import type { Outcome } from '../senders/sender.ts';

const FIRST_RETRY_MS = 2_000;
const MAX_RETRY_MS = 10 * 60_000;
const MAX_RETRY_AFTER_MS = 60 * 60_000;
/** Long enough for a receiver that breaks on a Friday evening. */
const GIVE_UP_AFTER_MS = 3 * 24 * 60 * 60_000;

export interface Attempt {
  outcome: Outcome;
  /** Counts from 1. */
  number: number;
  queuedAt: number;
  /** Since when nothing at all has reached this destination. */
  channelFailingSince: number | null;
}

export type Verdict =
  | { next: 'done' | 'fail' }
  | { next: 'retry'; at: number; pauseChannel: boolean }
  | { next: 'disable'; reason: string };

/** Doubles, but stays small beside the time already waited, so an alert follows soon after its receiver is back. */
function backoffMs(attempts: number, waitedMs: number): number {
  const ceiling = Math.min(MAX_RETRY_MS, Math.max(20_000, waitedMs / 10));
  return Math.min(ceiling, FIRST_RETRY_MS * 2 ** (attempts - 1));
}

/** What follows an attempt. `random` is in [0, 1), and spreads out retries that began together. */
export function afterAttempt(attempt: Attempt, now: number, random: number): Verdict {
  const { result, error = result, retryAfterMs } = attempt.outcome;
  if (result === 'delivered') return { next: 'done' };
  if (result === 'gone') return { next: 'disable', reason: error };

  const waitedMs = now - attempt.queuedAt;
  // A first attempt that is late through our own outage says nothing about the receiver.
  if (result === 'retry' && (waitedMs < GIVE_UP_AFTER_MS || attempt.number < 10)) {
    const backoff = backoffMs(attempt.number, waitedMs) * (0.5 + random / 2);
    const delay = Math.max(backoff, Math.min(retryAfterMs ?? 0, MAX_RETRY_AFTER_MS));
    return { next: 'retry', at: now + delay, pauseChannel: retryAfterMs !== undefined };
  }

  const failingMs = now - (attempt.channelFailingSince ?? now);
  if (failingMs < GIVE_UP_AFTER_MS - MAX_RETRY_MS) return { next: 'fail' };
  return { next: 'disable', reason: `Nothing has arrived for three days. The last error: ${error}` };
}
