import { notifyManager } from '@tanstack/react-query';
import { CloudOff } from 'lucide-react';
import { type ReactNode, useSyncExternalStore } from 'react';
import { isOutage, queryClient } from '../api/queries.ts';
import { When } from '../ui/time.tsx';

const cache = queryClient.getQueryCache();

function onCacheChange(listener: () => void): () => void {
  return cache.subscribe(notifyManager.batchCalls(listener));
}

/** When the oldest answer on the page that can no longer be refreshed came. Infinite if there is none. */
function staleSince(): number {
  const stale = cache
    .findAll({ type: 'active' })
    .filter(({ state }) => state.data !== undefined && state.error && isOutage(state.error));
  return Math.min(...stale.map(({ state }) => state.dataUpdatedAt));
}

/** An old "healthy" must never pass for a new one. */
export function OutageNotice(): ReactNode {
  const since = useSyncExternalStore(onCacheChange, staleSince);
  if (!Number.isFinite(since)) return null;
  return (
    <p className="notice warn" role="alert">
      <CloudOff />
      <span>
        podpath does not answer, so this page may be out of date. It was last refreshed{' '}
        <When time={new Date(since).toISOString()} />, and keeps trying.
      </span>
    </p>
  );
}
