// A cluster's status over time. Recent changes are in the timeline of diagnoses, and older ones in `status_changes`,
// to which retention copies them before it prunes.
import type { Status } from '@podpath/engine';
import { and, asc, eq, gt, isNull, lt, or, type SQL, sql } from 'drizzle-orm';
import { hasLabels, type OrgContext, visibleClusters } from '../context.ts';
import { proposed, sqlTime } from '../database/sql.ts';
import type { ClusterId } from '../history/epochs.ts';
import { type Page, type PageRequest, toPage } from '../paging.ts';
import { clusters, type Labels, statusChanges, unwatchedSpans } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';

/** Evaluations take seconds. One that is this late means that the workers have stopped, or are far behind. */
export const OVERDUE_MS = 120_000;

export interface Period {
  from: number;
  to: number;
}

export interface StatusChange {
  at: number;
  status: Status;
  isCapture: boolean;
}

/** Call it when an evaluation begins, with the time at which that was due. */
export async function noteUnwatched(ctx: OrgContext, { id }: ClusterId, dueAt: number | null): Promise<void> {
  const to = ctx.now();
  if (dueAt === null || to - dueAt <= OVERDUE_MS) return;
  await ctx.db
    .insert(unwatchedSpans)
    .values({ clusterId: id, from: dueAt, to })
    .onConflictDoUpdate({ target: [unwatchedSpans.clusterId, unwatchedSpans.from], set: { to } });
}

export function readUnwatched(ctx: OrgContext, { id }: ClusterId, { from, to }: Period): Promise<Period[]> {
  return ctx.db
    .select({ from: unwatchedSpans.from, to: unwatchedSpans.to })
    .from(unwatchedSpans)
    .where(and(eq(unwatchedSpans.clusterId, id), lt(unwatchedSpans.from, to), gt(unwatchedSpans.to, from)));
}

/** The timeline's rows, without those that only repeat the status of a live cluster. */
function changesInTimeline(clusterId: string, condition: SQL): SQL {
  return sql`
    select at, status, is_capture from (
      select at, status, captures.at is not null as is_capture,
        lag(status) over (order by at) as status_before, lag(captures.at) over (order by at) as capture_before
      from diagnoses left join captures using (cluster_id, at)
      where cluster_id = ${clusterId} and ${condition}
    ) timeline
    where is_capture or capture_before is not null or status is distinct from status_before`;
}

/** Copies the changes up to the horizon. A repeat changes nothing. */
export async function keepStatuses(ctx: OrgContext, { id }: ClusterId, horizon: number): Promise<void> {
  const { status, isCapture } = statusChanges;
  // A capture's own row may be pruned before its diagnosis, so what was once known to be a capture stays one.
  await ctx.db.execute(sql`
    insert into status_changes (cluster_id, at, status, is_capture)
    select ${id}::uuid, changes.* from (${changesInTimeline(id, sql`at <= ${sqlTime(horizon)}`)}) changes
    on conflict (cluster_id, at) do update set status = ${proposed(status)}, is_capture = ${isCapture} or ${proposed(isCapture)}
    where ${status} <> ${proposed(status)} or (${proposed(isCapture)} and not ${isCapture})`);
}

/** Oldest first, from the change that was in force when the period began. */
export async function readStatuses(ctx: OrgContext, { id }: ClusterId, { from, to }: Period): Promise<StatusChange[]> {
  const within = (table: string): SQL => sql`at < ${sqlTime(to)} and at >= coalesce(
    (select max(at) from ${sql.identifier(table)} where cluster_id = ${id} and at <= ${sqlTime(from)}), '-infinity')`;
  const changes = sql`(
    select at, status, is_capture from status_changes where cluster_id = ${id} and ${within('status_changes')}
    union all ${changesInTimeline(id, within('diagnoses'))}) changes`;
  return ctx.db
    .select({
      at: sql`at`.mapWith(statusChanges.at),
      status: sql<Status>`min(status)`,
      isCapture: sql<boolean>`bool_or(is_capture)`,
    })
    .from(changes)
    .groupBy(sql`at`)
    .orderBy(sql`at`);
}

/** By name. An archived cluster is among them if it was in use at any time since `from`. */
export async function clustersInUseSince(
  ctx: OrgContext,
  { from, labels }: { from: number; labels?: Labels },
  page: PageRequest,
): Promise<Page<Cluster>> {
  // Archived clusters may share a name.
  const key = sql`((${clusters.name} || ' ' || ${clusters.id}) collate "C")`;
  const wasInUse = or(isNull(clusters.archivedAt), gt(clusters.archivedAt, from));
  const rows = await ctx.db
    .select()
    .from(clusters)
    .where(and(visibleClusters(ctx), wasInUse, labels && hasLabels(labels), page.cursor && gt(key, page.cursor.key)))
    .orderBy(asc(key))
    .limit(page.limit + 1);
  return toPage(rows, page, ({ name, id }) => ({ key: `${name} ${id}` }));
}
