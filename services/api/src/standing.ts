import type { Status } from '@podpath/engine';

/** Evaluations take seconds. One that is this late means that the workers have stopped, or are far behind. */
const OVERDUE_MS = 120_000;

export function isOverdue(dueAt: number | null, now: number): boolean {
  return dueAt !== null && now - dueAt > OVERDUE_MS;
}

/** A verdict that nobody is keeping current must not go on saying that all is well. */
export function currentStatus({ status, dueAt }: { status: Status; dueAt: number | null }, now: number): Status {
  return status === 'healthy' && isOverdue(dueAt, now) ? 'unknown' : status;
}
