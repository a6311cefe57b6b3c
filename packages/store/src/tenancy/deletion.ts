// A long history is millions of rows, too many for one statement. So a cluster is first put out of sight, in one short
// transaction, and then emptied in batches.
import { and, eq, inArray, isNotNull } from 'drizzle-orm';
import { releaseSilences } from '../alerts/silences.ts';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import { recordEvents } from '../incidents/events.ts';
import { found } from '../refusal.ts';
import { pruneBatch } from '../retention/prune.ts';
import { scheduleHousekeeping } from '../retention/schedule.ts';
import {
  chunks,
  clusters,
  clusterTokens,
  diagnoses,
  epochs,
  evaluations,
  exceptions,
  factHistory,
  hourSummaries,
  incidentEvents,
  incidents,
  replays,
  rollups,
  sourceHistory,
} from '../schema/index.ts';
import type { Cluster } from './clusters.ts';

const LARGE_TABLES = [rollups, factHistory, sourceHistory, chunks, diagnoses, epochs];

/** Leaves only the events that `notify` has yet to route, and those that resolve what was open. */
async function removeIncidents(tx: OrgContext, cluster: Cluster): Promise<void> {
  const ofCluster = eq(incidents.clusterId, cluster.id);
  const ids = tx.db.select({ id: incidents.id }).from(incidents).where(ofCluster);
  await tx.db
    .delete(incidentEvents)
    .where(and(inArray(incidentEvents.incidentId, ids), isNotNull(incidentEvents.routedAt)));
  await tx.db.delete(incidents).where(and(ofCluster, isNotNull(incidents.resolvedAt)));
  const open = await tx.db.delete(incidents).where(ofCluster).returning();
  await recordEvents(
    tx,
    cluster,
    tx.now(),
    open.map((incident) => ({ type: 'incident.resolved', incident, clusterDeleted: true })),
  );
}

/** Ends the cluster's tokens, silences, incidents and work, and frees its name. `purgeCluster` removes the rest. */
export function deleteCluster(ctx: OrgContext, cluster: Cluster): Promise<void> {
  return inTransaction(ctx, async (tx) => {
    // An evaluation that is committing holds this row, so no incident can open unseen.
    const work = await tx.db
      .delete(evaluations)
      .where(eq(evaluations.clusterId, cluster.id))
      .returning({ fence: evaluations.fence });
    found(work, `cluster ${cluster.name}`);
    await releaseSilences(tx, cluster);
    await removeIncidents(tx, cluster);
    for (const table of [clusterTokens, exceptions, replays, hourSummaries]) {
      await tx.db.delete(table).where(eq(table.clusterId, cluster.id));
    }
    await tx.db.update(clusters).set({ name: cluster.id, deletedAt: tx.now() }).where(eq(clusters.id, cluster.id));
    await scheduleHousekeeping(tx, cluster, tx.now());
    await audit(tx, 'cluster.deleted', cluster);
  });
}

/** Removes up to `limit` rows of a deleted cluster's history, and then the cluster. Returns whether it is gone. */
export async function purgeCluster(ctx: OrgContext, cluster: Cluster, limit: number): Promise<boolean> {
  let left = limit;
  for (const table of LARGE_TABLES) {
    left -= await pruneBatch(ctx, { table, where: eq(table.clusterId, cluster.id) }, left);
    if (left === 0) return false;
  }
  await ctx.db.delete(clusters).where(eq(clusters.id, cluster.id));
  return true;
}
