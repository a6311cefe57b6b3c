// Which exceptions hold for a cluster, and how its diagnosis follows when that changes.
import type { Exception } from '@podpath/engine';
import { and, asc, eq, gt, isNull, lt, lte, max, or, sql } from 'drizzle-orm';
import { hasLabels, inTransaction, type OrgContext, systemContext } from '../context.ts';
import { raiseRevision } from '../evaluation/revisions.ts';
import { type ClusterIdentity, captures, clusters, evaluations, exceptions } from '../schema/index.ts';

export type StoredException = typeof exceptions.$inferSelect;
type Scope = Pick<StoredException, 'clusterId' | 'labels'>;
type Access = Pick<OrgContext, 'db' | 'now'>;

/** An exception that has ended stays in the list for this long, to explain why its finding alerts again. */
const KEEP_ENDED_MS = 30 * 86_400_000;

/** Whether an exception with this end is too old to be kept. */
export function hasLongEnded(endsAt: number | undefined, now: number): boolean {
  return endsAt !== undefined && endsAt < now - KEEP_ENDED_MS;
}

export async function exceptionsFor(ctx: OrgContext, cluster: ClusterIdentity): Promise<Exception[]> {
  const { orgId, clusterId, labels, endsAt, name } = exceptions;
  const applies = or(eq(clusterId, cluster.id), sql`${labels} <@ ${JSON.stringify(cluster.labels)}::text::jsonb`);
  const rows = await ctx.db
    .select()
    .from(exceptions)
    .where(and(eq(orgId, ctx.orgId), applies, or(isNull(endsAt), gt(endsAt, ctx.now()))))
    .orderBy(asc(name));
  return rows.map((row) => ({ ...row, endsAt: row.endsAt === null ? null : new Date(row.endsAt).toISOString() }));
}

/** Calls for a new diagnosis although no fact has changed. A cluster that is fed by captures has its latest judged again. */
export async function reconsider(tx: OrgContext, clusterId: string): Promise<void> {
  const pendingRevision = await raiseRevision(tx, clusterId);
  const judgedAt = sql`(select ${evaluations.evaluatedAt} from ${evaluations} where ${evaluations.clusterId} = ${clusterId})`;
  const ofCluster = eq(captures.clusterId, clusterId);
  const latest = tx.db
    .select({ at: max(captures.at) })
    .from(captures)
    .where(ofCluster);
  await tx.db
    .update(captures)
    .set({ pendingRevision })
    .where(and(ofCluster, eq(captures.at, latest), sql`${captures.at} >= coalesce(${judgedAt}, '-infinity')`));
}

/** Returns the ids of the clusters that now await an evaluation. */
export async function reconsiderWithin(tx: OrgContext, scopes: Scope[]): Promise<string[]> {
  const isCovered = or(
    ...scopes.map(({ clusterId, labels }) => (clusterId ? eq(clusters.id, clusterId) : hasLabels(labels ?? {}))),
  );
  const rows = await tx.db
    .select({ id: clusters.id })
    .from(clusters)
    .where(and(eq(clusters.orgId, tx.orgId), isNull(clusters.deletedAt), isNull(clusters.archivedAt), isCovered))
    // In one order, so that two changes at once cannot deadlock.
    .orderBy(clusters.id);
  for (const { id } of rows) await reconsider(tx, id);
  return rows.map(({ id }) => id);
}

export async function dueExceptionEnds({ db, now }: Access, limit: number): Promise<{ key: string; dueAt: number }[]> {
  const { id, dueAt } = exceptions;
  const rows = await db
    .select({ key: id, dueAt })
    .from(exceptions)
    .where(lte(dueAt, now()))
    .orderBy(dueAt)
    .limit(limit);
  return rows.map((row) => ({ ...row, dueAt: row.dueAt ?? now() }));
}

/** Once for each end. Returns the clusters that now await an evaluation. */
export async function applyExceptionEnd(access: Access, id: string): Promise<string[]> {
  const isDue = and(eq(exceptions.id, id), lte(exceptions.dueAt, access.now()));
  const [owner] = await access.db.select({ orgId: exceptions.orgId }).from(exceptions).where(isDue);
  if (!owner) return [];
  return inTransaction(systemContext(access, owner.orgId), async (tx) => {
    const ended = await tx.db.update(exceptions).set({ dueAt: null }).where(isDue).returning();
    return ended.length > 0 ? reconsiderWithin(tx, ended) : [];
  });
}

/** Across all organisations. */
export async function pruneExceptions({ db, now }: Access): Promise<void> {
  await db.delete(exceptions).where(and(isNull(exceptions.dueAt), lt(exceptions.endsAt, now() - KEEP_ENDED_MS)));
}
