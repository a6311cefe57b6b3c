import type { HourSummary, Regression } from '@podpath/engine';
import { and, eq, gte, lt, lte, min, sql } from 'drizzle-orm';
import { inTransaction, type OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import { raiseRevision } from '../evaluation/revisions.ts';
import { hourSummaries, revisions } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';

const { clusterId, hour, summary, arrivals, dueAt } = hourSummaries;

export interface UnsummedHour {
  hour: number;
  arrivals: number;
}

export async function dueSummaries(
  db: Database,
  now: number,
  limit: number,
): Promise<{ key: string; dueAt: number }[]> {
  const rows = await db
    .select({ key: clusterId, dueAt: min(dueAt) })
    .from(hourSummaries)
    .where(lte(dueAt, now))
    .groupBy(clusterId)
    .orderBy(min(dueAt))
    .limit(limit);
  return rows.map((row) => ({ key: row.key, dueAt: row.dueAt ?? now }));
}

export function unsummedHours(ctx: OrgContext, cluster: Cluster, limit: number): Promise<UnsummedHour[]> {
  return ctx.db
    .select({ hour, arrivals })
    .from(hourSummaries)
    .where(and(eq(clusterId, cluster.id), lte(dueAt, ctx.now())))
    .orderBy(hour)
    .limit(limit);
}

/** The hour stays due if another rollup has arrived since it was read. */
export async function saveSummary(
  tx: OrgContext,
  cluster: Cluster,
  read: UnsummedHour,
  value: HourSummary,
): Promise<void> {
  await tx.db
    .update(hourSummaries)
    .set({ summary: value, dueAt: null })
    .where(and(eq(clusterId, cluster.id), eq(hour, read.hour), eq(arrivals, read.arrivals)));
}

/** The hours that start in `[from, to)`, oldest first. */
export async function readSummaries(
  ctx: OrgContext,
  cluster: Cluster,
  from: number,
  to: number,
): Promise<(HourSummary & { hour: number })[]> {
  const rows = await ctx.db
    .select({ hour, summary })
    .from(hourSummaries)
    .where(and(eq(clusterId, cluster.id), gte(hour, from), lt(hour, to)))
    .orderBy(hour);
  return rows.flatMap((row) => (row.summary ? { ...row.summary, hour: row.hour } : []));
}

export async function firstSummedHour(ctx: OrgContext, cluster: Cluster): Promise<number | undefined> {
  const [first] = await ctx.db
    .select({ hour: min(hour) })
    .from(hourSummaries)
    .where(eq(clusterId, cluster.id));
  return first?.hour ?? undefined;
}

/** Calls for an evaluation, and returns true, if they differ from the last ones. */
export function saveRegressions(ctx: OrgContext, cluster: Cluster, regressions: Regression[]): Promise<boolean> {
  return inTransaction(ctx, async (tx) => {
    const changed = await tx.db
      .update(revisions)
      .set({ regressions })
      .where(
        and(
          eq(revisions.clusterId, cluster.id),
          sql`${revisions.regressions}::jsonb <> ${JSON.stringify(regressions)}::text::jsonb`,
        ),
      )
      .returning({ clusterId: revisions.clusterId });
    if (changed.length > 0) await raiseRevision(tx, cluster.id);
    return changed.length > 0;
  });
}
