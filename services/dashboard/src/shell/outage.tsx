import type { Query } from '@tanstack/react-query';
import { CloudOff } from 'lucide-react';
import { type ReactNode, useSyncExternalStore } from 'react';
import { serviceNow } from '../api/clock.ts';
import { isOutage, queryClient, REFRESH_MS } from '../api/queries.ts';
import { When } from '../ui/time.tsx';

/** A service that hangs gives no error until a request times out, which takes much longer than this. */
const OVERDUE_MS = 2 * REFRESH_MS;
const CHECK_EVERY_MS = 500;

const cache = queryClient.getQueryCache();

/** Since when each query has been waiting for an answer. */
const askedAt = new WeakMap<Query, number>();
cache.subscribe(({ query }) => {
  if (query.state.fetchStatus === 'idle') askedAt.delete(query);
  else if (!askedAt.has(query)) askedAt.set(query, performance.now());
});

function checkOften(listener: () => void): () => void {
  const timer = setInterval(listener, CHECK_EVERY_MS);
  return () => clearInterval(timer);
}

function isUnanswered(query: Query): boolean {
  const { error } = query.state;
  const isOverdue = performance.now() - (askedAt.get(query) ?? Number.POSITIVE_INFINITY) > OVERDUE_MS;
  return isOverdue || (error !== null && isOutage(error));
}

/** When the oldest answer on the page that can no longer be refreshed came. Infinite if there is none. */
function staleSince(): number {
  const stale = cache
    .findAll({ type: 'active' })
    .filter((query) => query.state.data !== undefined && isUnanswered(query));
  return Math.min(...stale.map(({ state }) => state.dataUpdatedAt));
}

/** An old "healthy" must never pass for a new one. */
export function OutageNotice(): ReactNode {
  const since = useSyncExternalStore(checkOften, staleSince);
  if (!Number.isFinite(since)) return null;
  return (
    <p className="notice warn" role="alert">
      <CloudOff />
      <span>
        podpath does not answer, so this page may be out of date. It was last refreshed{' '}
        <When time={new Date(serviceNow() - (Date.now() - since)).toISOString()} />, and keeps trying.
      </span>
    </p>
  );
}
