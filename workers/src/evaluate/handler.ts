import { getHeapStatistics } from 'node:v8';
import type { Handler } from '@podpath/queue';
import {
  claimEvaluation,
  commitEvaluation,
  dueEvaluations,
  endFrozenSessions,
  holdLeaseFor,
  LEASE_MS,
  StateCache,
} from '@podpath/store';
import { LRUCache } from 'lru-cache';
import type { WorkerServices } from '../services.ts';
import { evaluateNext } from './judge.ts';

/** A lease that has run out is no use while its frozen holder still locks the row. */
const FREE_LOCKS_EVERY_MS = 2000;

/** Enough to keep the processor busy while others wait for the database. */
const CONCURRENCY = 4;

const RETRY_AFTER_FAILURE_MS = 5000;

/** A node's facts, with what the engine has worked out from them, in the fleet benchmark. */
const BYTES_PER_SOURCE = 90_000;

/** Half the heap, which follows a container's limit. Past it, the clusters evaluated longest ago are loaded afresh. */
const MOST_CACHED_SOURCES = Math.floor(getHeapStatistics().heap_size_limit / 2 / BYTES_PER_SOURCE);

export function evaluateHandler(services: WorkerServices): Handler {
  const caches = new LRUCache<string, StateCache>({
    maxSize: MOST_CACHED_SOURCES,
    // A cluster that is larger than the whole allowance has just fitted, so it is kept, alone.
    sizeCalculation: ({ sources }) => Math.min(sources.size + 1, MOST_CACHED_SOURCES),
  });
  let freedAt = 0;
  return {
    kind: 'evaluate',
    concurrency: CONCURRENCY,
    async due(limit) {
      if (services.settings.databaseUrl && services.now() - freedAt >= FREE_LOCKS_EVERY_MS) {
        freedAt = services.now();
        await endFrozenSessions(services.db);
      }
      return dueEvaluations(services, limit);
    },
    async run(clusterId, job) {
      const lease = await claimEvaluation(services, clusterId);
      if (!lease) return undefined;
      // A renewal that fails only lets the lease lapse sooner, and the commit is fenced.
      const renewal = setInterval(() => holdLeaseFor(lease, LEASE_MS).catch(() => {}), LEASE_MS / 4);
      try {
        const known = caches.get(clusterId);
        // A revision that has gone back means that the database has: a restore, or a failover that lost commits.
        const cache = known && (known.revision ?? 0) <= lease.revision ? known : new StateCache();
        const outcome = await evaluateNext(lease, cache);
        caches.delete(clusterId);
        caches.set(clusterId, cache);
        const nextDueAt = await commitEvaluation(lease, outcome);
        if (outcome.judgement?.transitions.length || outcome.revisedBlame?.length)
          job.wake('notify', lease.cluster.orgId);
        return nextDueAt;
      } catch (error) {
        await holdLeaseFor(lease, RETRY_AFTER_FAILURE_MS).catch(() => {});
        throw error;
      } finally {
        clearInterval(renewal);
      }
    },
  };
}
