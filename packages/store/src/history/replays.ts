import { and, eq, gt, isNotNull, lte, max, sql } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import { hasId, onlyRow, sqlTime } from '../database/sql.ts';
import { LEASE_MS } from '../evaluation/lease.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { found, Refusal } from '../refusal.ts';
import { factHistory, replays, sourceHistory } from '../schema/index.ts';
import { type Cluster, clusterOfJob } from '../tenancy/clusters.ts';

export type Replay = typeof replays.$inferSelect;
export type ReplayRequest = Pick<Replay, 'from' | 'to' | 'rule'>;

/** A range with more changes than this is judged at this many, spread over it. */
const MOST_MOMENTS = 2000;
const MOST_UNFINISHED = 3;

/** The start of the range, and each time at which a source changed. */
async function momentsIn(ctx: OrgContext, cluster: Cluster, { from, to }: ReplayRequest): Promise<number[]> {
  const { clusterId, at } = sourceHistory;
  const inRange = and(eq(clusterId, cluster.id), gt(at, from), lte(at, to));
  let rows: { at: number | null }[] = await ctx.db
    .selectDistinct({ at })
    .from(sourceHistory)
    .where(inRange)
    .orderBy(at)
    .limit(MOST_MOMENTS + 1);
  if (rows.length > MOST_MOMENTS) {
    const step = sql`floor(extract(epoch from ${at} - ${sqlTime(from)}) / ${(to - from) / 1000 / MOST_MOMENTS}::float8)`;
    rows = await ctx.db
      .select({ at: max(at) })
      .from(sourceHistory)
      .where(inRange)
      .groupBy(step)
      .orderBy(max(at));
  }
  return [from, ...rows.flatMap((row) => row.at ?? [])];
}

export async function createReplay(ctx: OrgContext, cluster: Cluster, request: ReplayRequest): Promise<Replay> {
  const moments = await momentsIn(ctx, cluster, request);
  return inTransaction(ctx, async (tx) => {
    if (
      (await tx.db.$count(replays, and(eq(replays.clusterId, cluster.id), isNotNull(replays.dueAt)))) >= MOST_UNFINISHED
    ) {
      throw new Refusal(
        'conflict',
        `${cluster.name} has ${MOST_UNFINISHED} unfinished replays. Wait for one, or delete it.`,
      );
    }
    const values = { ...request, clusterId: cluster.id, moments, dueAt: tx.now(), createdAt: tx.now() };
    const replay = onlyRow(await tx.db.insert(replays).values(values).returning());
    await audit(tx, 'replay.created', replay, { cluster: cluster.name });
    return replay;
  });
}

export async function listReplays(ctx: OrgContext, cluster: Cluster, page: PageRequest): Promise<Page<Replay>> {
  const { after, order } = newestFirst(replays.createdAt, replays.id, page);
  const rows = await ctx.db
    .select()
    .from(replays)
    .where(and(eq(replays.clusterId, cluster.id), after))
    .orderBy(...order)
    .limit(page.limit + 1);
  return toPage(rows, page, ({ createdAt, id }) => ({ at: createdAt, key: id }));
}

export async function getReplay(ctx: OrgContext, cluster: Cluster, id: string): Promise<Replay> {
  const rows = await ctx.db
    .select()
    .from(replays)
    .where(and(eq(replays.clusterId, cluster.id), hasId(replays.id, id)));
  return found(rows, `replay ${id}`);
}

export function deleteReplay(ctx: OrgContext, cluster: Cluster, id: string): Promise<void> {
  return inTransaction(ctx, async (tx) => {
    const replay = await getReplay(tx, cluster, id);
    await tx.db.delete(replays).where(eq(replays.id, replay.id));
    await audit(tx, 'replay.deleted', replay, { cluster: cluster.name });
  });
}

export async function dueReplays(db: Database, now: number, limit: number): Promise<{ key: string; dueAt: number }[]> {
  const rows = await db
    .select({ key: replays.id, dueAt: replays.dueAt })
    .from(replays)
    .where(lte(replays.dueAt, now))
    .orderBy(replays.dueAt)
    .limit(limit);
  return rows.map(({ key, dueAt }) => ({ key, dueAt: dueAt ?? now }));
}

/** Undefined if it has ended, or another worker has it. */
export async function claimReplay(
  access: Pick<OrgContext, 'db' | 'now'>,
  id: string,
): Promise<{ ctx: OrgContext; cluster: Cluster; replay: Replay } | undefined> {
  const now = access.now();
  const [replay] = await access.db
    .update(replays)
    .set({ fence: sql`${replays.fence} + 1`, attempts: sql`${replays.attempts} + 1`, dueAt: now + LEASE_MS })
    .where(and(eq(replays.id, id), lte(replays.dueAt, now)))
    .returning();
  const owner = replay && (await clusterOfJob(access, replay.clusterId));
  return replay && owner && { ...owner, replay };
}

/** Frees the claim, and returns when the replay is next due. Nothing is written if another worker has since claimed it. */
export async function saveReplay(
  { db, now }: OrgContext,
  replay: Replay,
  progress: Pick<Replay, 'done' | 'findings' | 'error'>,
): Promise<number | undefined> {
  const hasEnded = progress.error !== null || progress.done >= replay.moments.length;
  const [saved] = await db
    .update(replays)
    .set({ ...progress, attempts: 0, ...(hasEnded ? { dueAt: null, finishedAt: now() } : { dueAt: now() }) })
    .where(and(eq(replays.id, replay.id), eq(replays.fence, replay.fence)))
    .returning({ dueAt: replays.dueAt });
  return saved?.dueAt ?? undefined;
}

/** The sources whose facts changed in `(from, to]`. */
export async function sourcesChangedIn(
  ctx: OrgContext,
  cluster: Cluster,
  from: number,
  to: number,
): Promise<Set<string>> {
  const { clusterId, source, at } = factHistory;
  const rows = await ctx.db
    .selectDistinct({ source })
    .from(factHistory)
    .where(and(eq(clusterId, cluster.id), gt(at, from), lte(at, to)));
  return new Set(rows.map((row) => row.source));
}
