import type { Diagnosis } from '@podpath/engine';
import { and, eq, isNull, sql } from 'drizzle-orm';
import { withAlertLock } from '../alerts/lock.ts';
import { releaseSilences } from '../alerts/silences.ts';
import { noteUnwatched } from '../availability/statuses.ts';
import { audit, type OrgContext } from '../context.ts';
import { onlyRow, sqlTime } from '../database/sql.ts';
import { evaluationDueAt } from '../evaluation/lease.ts';
import { recordEvents } from '../incidents/events.ts';
import { closingColumns } from '../incidents/history.ts';
import { captures, clusters, clusterTokens, evaluations, exceptions, incidents, revisions } from '../schema/index.ts';
import type { Cluster } from './clusters.ts';

const ARCHIVED: Diagnosis = {
  status: 'unknown',
  findings: [],
  notChecked: [
    { what: 'everything', nodes: [], reason: 'the cluster is archived', collect: 'Register a new cluster.' },
  ],
};

/** A new fence shuts out an evaluation that is running. One that is committing holds this row, so it ends first. */
async function stopEvaluating(tx: OrgContext, cluster: Cluster): Promise<void> {
  const [work] = await tx.db
    .select({ dueAt: evaluationDueAt })
    .from(evaluations)
    .innerJoin(revisions, eq(revisions.clusterId, evaluations.clusterId))
    .where(eq(evaluations.clusterId, cluster.id));
  await noteUnwatched(tx, cluster, work?.dueAt ?? null);
  const standing = { status: ARCHIVED.status, diagnosis: ARCHIVED, headlines: [], diagnosisHash: null };
  await tx.db
    .update(evaluations)
    .set({
      ...standing,
      fence: sql`${evaluations.fence} + 1`,
      leasedUntil: null,
      dueAt: null,
      memory: null,
      roster: null,
    })
    .where(eq(evaluations.clusterId, cluster.id));
  await tx.db.update(captures).set({ pendingRevision: null }).where(eq(captures.clusterId, cluster.id));
}

async function closeIncidents(tx: OrgContext, cluster: Cluster): Promise<void> {
  const resolvedAt = sql`greatest(${incidents.openedAt}, ${sqlTime(tx.now())})`;
  const isOpen = and(eq(incidents.clusterId, cluster.id), isNull(incidents.resolvedAt));
  for (const { id } of await tx.db.select({ id: incidents.id }).from(incidents).where(isOpen)) {
    const rows = await tx.db
      .update(incidents)
      .set({ ...(await closingColumns(tx, id)), resolvedAt, updatedAt: resolvedAt, closedAs: 'cluster-archived' })
      .where(eq(incidents.id, id))
      .returning();
    await recordEvents(tx, cluster, tx.now(), [{ type: 'incident.resolved', incident: onlyRow(rows) }]);
  }
}

/** Ends the cluster's tokens, work, silences and exceptions, and frees its name. Its history stays. A repeat changes nothing. */
export function archiveCluster(ctx: OrgContext, cluster: Cluster): Promise<void> {
  return withAlertLock(ctx, async (tx) => {
    const archived = await tx.db
      .update(clusters)
      .set({ archivedAt: tx.now() })
      .where(and(eq(clusters.id, cluster.id), isNull(clusters.archivedAt)))
      .returning({ id: clusters.id });
    if (archived.length === 0) return;
    await stopEvaluating(tx, cluster);
    await releaseSilences(tx, cluster);
    await closeIncidents(tx, cluster);
    for (const table of [clusterTokens, exceptions]) await tx.db.delete(table).where(eq(table.clusterId, cluster.id));
    await audit(tx, 'cluster.archived', cluster);
  });
}
