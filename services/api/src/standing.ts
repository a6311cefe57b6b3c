import type { Status } from '@podpath/engine';
import { OVERDUE_MS } from '@podpath/store';

export function isOverdue(dueAt: number | null, now: number): boolean {
  return dueAt !== null && now - dueAt > OVERDUE_MS;
}

/** A verdict that nobody is keeping current must not go on saying that all is well. */
export function currentStatus({ status, dueAt }: { status: Status; dueAt: number | null }, now: number): Status {
  return status === 'healthy' && isOverdue(dueAt, now) ? 'unknown' : status;
}
