import type { Blame, BlamedFault, RevisedBlame } from '@podpath/engine';
import { and, desc, eq, gte, isNotNull, isNull, or, type SQL, sql } from 'drizzle-orm';
import { type OrgContext, visibleClusters } from '../context.ts';
import type { NewEvent } from '../incidents/events.ts';
import { onsetsDocument } from '../schema/documents.ts';
import { type ClusterIdentity, checkStored, clusters, incidents } from '../schema/index.ts';
import type { ClusterId } from './epochs.ts';

/** A cluster that has had more incidents than this judges its upgrades by the latest, and by those that blame one. */
const MOST_FAULTS = 2000;

const blamesAnUpgrade = isNotNull(incidents.upgradeId);

async function faultsWhere(ctx: OrgContext, { id: clusterId }: ClusterId, condition?: SQL): Promise<BlamedFault[]> {
  const { id, rule, blame, resolvedAt, tracking } = incidents;
  const onsets = sql`${tracking} -> 'onsets'`.mapWith((value) => checkStored(onsetsDocument, 'onsets', value));
  const rows = await ctx.db
    .select({ id, rule, blame, resolvedAt, onsets })
    .from(incidents)
    .where(and(eq(incidents.clusterId, clusterId), condition))
    .orderBy(desc(blamesAnUpgrade), desc(incidents.openedAt))
    .limit(MOST_FAULTS);
  return rows.reverse().map((row) => ({ ...row, resolvedAt: row.resolvedAt ?? undefined }));
}

export function openFaults(ctx: OrgContext, cluster: ClusterId): Promise<BlamedFault[]> {
  return faultsWhere(ctx, cluster, isNull(incidents.resolvedAt));
}

/** Those that had not ended by a time, or all. */
export function faultsSince(ctx: OrgContext, cluster: ClusterId, since?: number): Promise<BlamedFault[]> {
  const { resolvedAt } = incidents;
  return faultsWhere(ctx, cluster, since === undefined ? undefined : or(isNull(resolvedAt), gte(resolvedAt, since)));
}

export function blameColumns(blame: Blame | undefined): Partial<typeof incidents.$inferInsert> {
  return blame ? { blame, upgradeId: blame.upgrade?.id ?? null } : {};
}

/** Returns the events to record. A resolved incident is corrected without one. */
export async function reviseBlame(tx: OrgContext, revisions: readonly RevisedBlame[]): Promise<NewEvent[]> {
  const events: NewEvent[] = [];
  for (const { id, blame, notify } of revisions) {
    const [incident] = await tx.db.update(incidents).set(blameColumns(blame)).where(eq(incidents.id, id)).returning();
    if (incident?.resolvedAt === null) events.push({ type: 'incident.updated', incident, notify });
  }
  return events;
}

/** The caller's clusters in which an upgrade has been blamed since that time. */
export async function regressedClusterIds(ctx: OrgContext, since: number): Promise<Set<string>> {
  const rows = await ctx.db
    .selectDistinct({ id: clusters.id })
    .from(incidents)
    .innerJoin(clusters, eq(clusters.id, incidents.clusterId))
    .where(and(eq(incidents.orgId, ctx.orgId), visibleClusters(ctx), gte(incidents.openedAt, since), blamesAnUpgrade));
  return new Set(rows.map(({ id }) => id));
}

export function visibleClusterIdentities(ctx: OrgContext, { withArchived = false } = {}): Promise<ClusterIdentity[]> {
  const { id, name, labels, archivedAt } = clusters;
  return ctx.db
    .select({ id, name, labels })
    .from(clusters)
    .where(and(visibleClusters(ctx), withArchived ? undefined : isNull(archivedAt)))
    .orderBy(name);
}
