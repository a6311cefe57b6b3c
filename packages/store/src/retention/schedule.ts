import { and, eq, isNotNull, lte, min, sql } from 'drizzle-orm';
import { inTransaction, type OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import { onlyRow, sqlTime } from '../database/sql.ts';
import { lockAllSources } from '../ingest/locks.ts';
import { captures, clusters, housekeeping, revisions } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';

/** A new cluster is left alone for an hour, in which captures of any age can be pushed and looked at. */
const dueAt = sql`coalesce(${housekeeping.dueAt}, ${clusters.createdAt} + interval '1 hour')`.mapWith(
  housekeeping.dueAt,
);

export function dueHousekeeping(db: Database, now: number, limit: number): Promise<{ key: string; dueAt: number }[]> {
  return db
    .select({ key: clusters.id, dueAt })
    .from(clusters)
    .leftJoin(housekeeping, eq(housekeeping.clusterId, clusters.id))
    .where(lte(dueAt, sqlTime(now)))
    .orderBy(dueAt)
    .limit(limit);
}

/** Moves the cluster's next turn. With `ifDue`, that is a claim, which fails while another worker has one. */
export async function scheduleHousekeeping(
  ctx: OrgContext,
  cluster: Cluster,
  at: number,
  { ifDue = false } = {},
): Promise<boolean> {
  const rows = await ctx.db
    .insert(housekeeping)
    .values({ clusterId: cluster.id, dueAt: at })
    .onConflictDoUpdate({
      target: housekeeping.clusterId,
      set: { dueAt: at },
      setWhere: ifDue ? lte(housekeeping.dueAt, ctx.now()) : undefined,
    })
    .returning();
  return rows.length > 0;
}

/**
 * Closes the history before `wanted` to readers and to captures, and returns the time before which rows may now go.
 * It never moves back, and never past a capture that awaits its evaluation.
 */
export function advanceHorizon(ctx: OrgContext, cluster: Cluster, wanted: number): Promise<number> {
  return inTransaction(ctx, async (tx) => {
    await lockAllSources(tx, cluster);
    const [waiting] = await tx.db
      .select({ at: min(captures.at) })
      .from(captures)
      .where(and(eq(captures.clusterId, cluster.id), isNotNull(captures.pendingRevision)));
    const horizon = Math.min(wanted, waiting?.at ?? wanted);
    const rows = await tx.db
      .update(revisions)
      .set({ keptSince: sql`greatest(${revisions.keptSince}, ${sqlTime(horizon)})` })
      .where(eq(revisions.clusterId, cluster.id))
      .returning({ keptSince: revisions.keptSince });
    return onlyRow(rows).keptSince ?? horizon;
  });
}
