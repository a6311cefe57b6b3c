import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Handler } from '@podpath/queue';
import {
  advanceHorizon,
  type Cluster,
  clusterOfJob,
  dueHousekeeping,
  type Horizons,
  keepStatuses,
  LEASE_MS,
  type OrgContext,
  pruneBatch,
  pruningsFor,
  purgeCluster,
  recountStoredBytes,
  scheduleHousekeeping,
} from '@podpath/store';
import type { WorkerServices } from '../services.ts';

const DAY_MS = 86_400_000;
const INTERVAL_MS = DAY_MS / 4;

/** A cluster with more than this to delete goes to the back of the queue, and carries on from there. */
const ROWS_PER_BATCH = 5000;
const FULL_BATCHES_PER_RUN = 10;

/** Returns whether all that could go has gone. */
async function prune(
  ctx: OrgContext,
  cluster: Cluster,
  horizons: Horizons,
  batchSize: number,
  signal: AbortSignal,
): Promise<boolean> {
  let fullBatches = 0;
  for (const pruning of pruningsFor(cluster, horizons)) {
    while (true) {
      if (signal.aborted || fullBatches === FULL_BATCHES_PER_RUN) return false;
      const deleted = await pruneBatch(ctx, pruning, batchSize);
      await yieldToOthers();
      if (deleted < batchSize) break;
      fullBatches += 1;
    }
  }
  return true;
}

export function retentionHandler(services: WorkerServices, batchSize = ROWS_PER_BATCH): Handler {
  const { db, now, settings } = services;
  return {
    kind: 'housekeep',
    concurrency: 1,
    due: (limit) => dueHousekeeping(db, now(), limit),
    async run(clusterId, { signal }) {
      const owner = await clusterOfJob(services, clusterId);
      if (!owner) return undefined;
      const { ctx, cluster } = owner;
      if (cluster.deletedAt !== null) return (await purgeCluster(ctx, cluster, batchSize)) ? undefined : now();
      // Two workers that prune at once only repeat each other, so a claim that lapses does no harm.
      if (!(await scheduleHousekeeping(ctx, cluster, now() + LEASE_MS, { ifDue: true }))) return undefined;
      const facts = await advanceHorizon(ctx, cluster, now() - settings.retentionDays * DAY_MS);
      const summaries = Math.min(facts, now() - settings.summaryRetentionDays * DAY_MS);
      await keepStatuses(ctx, cluster, facts);
      const isDone = await prune(ctx, cluster, { facts, summaries }, batchSize, signal);
      if (isDone) await recountStoredBytes(ctx, cluster);
      const dueAt = now() + (isDone ? INTERVAL_MS : 0);
      await scheduleHousekeeping(ctx, cluster, dueAt);
      return dueAt;
    },
  };
}
