import { findRegressions, REGRESSION_HISTORY_MS, summariseHour } from '@podpath/engine';
import type { Handler } from '@podpath/queue';
import {
  clusterOfJob,
  dueSummaries,
  readRollups,
  readSummaries,
  saveRegressions,
  saveSummary,
  unsummedHours,
} from '@podpath/store';
import type { WorkerServices } from '../services.ts';

const HOURS_PER_RUN = 48;

/** Sums up the hours that nodes have handed in, and compares them with the cluster's past. A repeat changes nothing. */
export function summariesHandler(services: WorkerServices): Handler {
  const { db, now } = services;
  return {
    kind: 'housekeep-hours',
    concurrency: 1,
    due: (limit) => dueSummaries(db, now(), limit),
    async run(clusterId, job) {
      const owner = await clusterOfJob(services, clusterId);
      if (!owner) return undefined;
      const { ctx, cluster } = owner;
      const unsummed = await unsummedHours(ctx, cluster, HOURS_PER_RUN);
      for (const read of unsummed) {
        if (job.signal.aborted) return undefined;
        await saveSummary(ctx, cluster, read, summariseHour(await readRollups(ctx, cluster, read.hour, read.hour + 1)));
      }
      if (unsummed.length === HOURS_PER_RUN && (await unsummedHours(ctx, cluster, 1)).length > 0) return now();
      const hours = await readSummaries(ctx, cluster, now() - REGRESSION_HISTORY_MS, now());
      if (await saveRegressions(ctx, cluster, findRegressions(hours))) job.wake('evaluate', cluster.id);
      return undefined;
    },
  };
}
