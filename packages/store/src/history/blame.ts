import type { Blame, Fault } from '@podpath/engine';
import { and, desc, eq, gte, isNotNull, or, sql } from 'drizzle-orm';
import { type OrgContext, visibleClusters } from '../context.ts';
import type { NewEvent } from '../incidents/events.ts';
import { type ClusterIdentity, clusters, incidents } from '../schema/index.ts';
import type { ClusterId } from './epochs.ts';

/** A cluster that has had more incidents than this judges its upgrades by the latest, and by those that blame one. */
const MOST_FAULTS = 2000;

export interface StoredFault extends Fault {
  id: string;
  blame: Blame | null;
}

/** New blame for an incident that has not otherwise changed. */
export interface RevisedBlame {
  id: string;
  blame: Blame;
  notify: boolean;
}

const blamesAnUpgrade = isNotNull(incidents.upgradeId);

export async function storedFaults(ctx: OrgContext, { id: clusterId }: ClusterId): Promise<StoredFault[]> {
  const { id, rule, blame, resolvedAt, tracking } = incidents;
  const rows = await ctx.db
    .select({ id, rule, blame, resolvedAt, onsets: sql<Fault['onsets']>`${tracking} -> 'onsets'` })
    .from(incidents)
    .where(eq(incidents.clusterId, clusterId))
    .orderBy(desc(blamesAnUpgrade), desc(incidents.openedAt))
    .limit(MOST_FAULTS);
  return rows.reverse().map((row) => ({ ...row, resolvedAt: row.resolvedAt ?? undefined }));
}

/** Whether an incident began, or ended, so lately that new evidence may change its blame. */
export async function hasIncidentSince(ctx: OrgContext, { id }: ClusterId, since: number): Promise<boolean> {
  const isRecent = or(gte(incidents.openedAt, since), gte(incidents.resolvedAt, since));
  const rows = await ctx.db
    .select({ id: incidents.id })
    .from(incidents)
    .where(and(eq(incidents.clusterId, id), isRecent))
    .limit(1);
  return rows.length > 0;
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

export function visibleClusterIdentities(ctx: OrgContext): Promise<ClusterIdentity[]> {
  const { id, name, labels } = clusters;
  return ctx.db.select({ id, name, labels }).from(clusters).where(visibleClusters(ctx)).orderBy(name);
}
