// The state at any time is the latest row at or before it, for each fact and for each source.
import { and, desc, eq, gt, max, min, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { inBatches, proposed, sqlTime } from '../database/sql.ts';
import { Refusal } from '../refusal.ts';
import { factHistory, revisions, sourceHistory } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { emptyManifest, type FactChanges, SOURCES_PER_BATCH, type SourceManifest } from './manifests.ts';
import { fold, PageReader, type Pages, storePages } from './pages.ts';

/** A caller's clock may be this far ahead and still mean "now". */
export const CLOCK_TOLERANCE_MS = 60_000;

export type Moment = typeof sourceHistory.$inferSelect;
export type NewMoment = Omit<typeof sourceHistory.$inferInsert, 'clusterId'>;

export interface FactRows {
  source: string;
  at: number;
  changes: FactChanges;
}

/**
 * Postgres cannot skip through an index to the latest row of each group, and would read a cluster's whole history. So
 * these queries step from one group's name to the next, and then fetch one row for each.
 */
function isAmong(rowIds: SQL): SQL {
  return sql`ctid = any(array(${rowIds}))`;
}

function latestFacts(cluster: Cluster, sources: string[], at: number, facts: readonly string[] | undefined): SQL {
  const ofSource = sql`from fact_history past where past.cluster_id = ${cluster.id} and past.source = names.source`;
  const given = sql`unnest(${sql.param(sources)}::text[]) names(source)`;
  const names = facts
    ? sql`select source, fact from ${given}, unnest(${sql.param(facts)}::text[]) fact`
    : sql`select source, (select min(past.fact) ${ofSource}) from ${given} union all
        select source, (select min(past.fact) ${ofSource} and past.fact > names.fact) from names where fact is not null`;
  return isAmong(sql`with recursive names(source, fact) as (${names})
    select (select ctid ${ofSource} and past.fact = names.fact and past.at <= ${sqlTime(at)} order by past.at desc limit 1)
    from names`);
}

function latestMoments(cluster: Cluster, at: number): SQL {
  const ofCluster = sql`from source_history past where past.cluster_id = ${cluster.id}`;
  return isAmong(sql`with recursive names(source) as (
      select min(past.source) ${ofCluster} union all
      select (select min(past.source) ${ofCluster} and past.source > names.source) from names where source is not null)
    select (select ctid ${ofCluster} and past.source = names.source and past.at <= ${sqlTime(at)} order by past.at desc limit 1)
    from names`);
}

/** Long lists are still folded into pages. */
export async function storedManifestsAt(
  ctx: OrgContext,
  cluster: Cluster,
  sourceNames: string[],
  at: number,
  facts?: readonly string[],
): Promise<Map<string, SourceManifest>> {
  const { source, fact, ref } = factHistory;
  const rows = await ctx.db
    .select({ source, fact, ref, at: factHistory.at })
    .from(factHistory)
    .where(latestFacts(cluster, sourceNames, at, facts))
    .orderBy(desc(fact));
  const manifests = new Map(sourceNames.map((name) => [name, emptyManifest()]));
  for (const row of rows) {
    const known = manifests.get(row.source);
    if (!known || row.ref === null) continue;
    known.manifest[row.fact] = row.ref;
    known.since[row.fact] = row.at;
  }
  return manifests;
}

export async function manifestsAt(
  ...query: Parameters<typeof storedManifestsAt>
): Promise<Map<string, SourceManifest>> {
  const [ctx, cluster] = query;
  const manifests = await storedManifestsAt(...query);
  const lists = [...manifests.values()].flatMap(({ manifest }) =>
    Object.entries(manifest).flatMap(([fact, ref]) => (Array.isArray(ref) ? [{ manifest, fact, ref }] : [])),
  );
  const unfolded = await new PageReader(ctx, cluster).unfold(lists.map(({ ref }) => ref));
  for (const [index, { manifest, fact, ref }] of lists.entries()) manifest[fact] = unfolded[index] ?? ref;
  return manifests;
}

/** The latest moment of each source that was part of the cluster at that time. */
export async function momentsAt(ctx: OrgContext, cluster: Cluster, at: number): Promise<Map<string, Moment>> {
  const rows = await ctx.db
    .select()
    .from(sourceHistory)
    .where(latestMoments(cluster, at))
    .orderBy(desc(sourceHistory.source));
  return new Map(rows.filter(({ presence }) => presence !== 'ended').map((row) => [row.source, row]));
}

/** Zero for a source that has never been heard of. */
export async function latestMomentOf(ctx: OrgContext, cluster: Cluster, source: string): Promise<number> {
  const [latest] = await ctx.db
    .select({ at: max(sourceHistory.at) })
    .from(sourceHistory)
    .where(and(eq(sourceHistory.clusterId, cluster.id), eq(sourceHistory.source, source)));
  return latest?.at ?? 0;
}

/** The first moment after `at` that a late arrival may not alter: of one source, or of any. */
export async function nextWholeMoment(
  ctx: OrgContext,
  cluster: Cluster,
  at: number,
  source?: string,
): Promise<number | undefined> {
  const ofSource = source === undefined ? undefined : eq(sourceHistory.source, source);
  const [next] = await ctx.db
    .select({ at: sourceHistory.at })
    .from(sourceHistory)
    .where(and(eq(sourceHistory.clusterId, cluster.id), ofSource, gt(sourceHistory.at, at), sourceHistory.whole))
    .orderBy(sourceHistory.at)
    .limit(1);
  return next?.at;
}

export async function writeFacts(tx: OrgContext, cluster: Cluster, writes: FactRows[]): Promise<void> {
  for (const batch of inBatches(writes, SOURCES_PER_BATCH)) await writeSomeFacts(tx, cluster, batch);
}

async function writeSomeFacts(tx: OrgContext, cluster: Cluster, writes: FactRows[]): Promise<void> {
  const pages: Pages = new Map();
  const rows = writes.flatMap(({ source, at, changes }) =>
    [...changes].map(([fact, ref]) => ({ clusterId: cluster.id, source, fact, at, ref: fold(ref, pages) })),
  );
  await storePages(tx, cluster, pages);
  const target = [factHistory.clusterId, factHistory.source, factHistory.fact, factHistory.at];
  for (const batch of inBatches(rows)) {
    await tx.db
      .insert(factHistory)
      .values(batch)
      .onConflictDoUpdate({ target, set: { ref: proposed(factHistory.ref) } });
  }
}

export async function writeMoments(tx: OrgContext, cluster: Cluster, moments: NewMoment[]): Promise<void> {
  const { clusterId, source, at, presence, whole, gauges, processId, sequence } = sourceHistory;
  const set = {
    presence: proposed(presence),
    whole: proposed(whole),
    gauges: proposed(gauges),
    processId: proposed(processId),
    sequence: proposed(sequence),
  };
  for (const batch of inBatches(moments)) {
    const rows = batch.map((moment) => ({ ...moment, clusterId: cluster.id }));
    await tx.db
      .insert(sourceHistory)
      .values(rows)
      .onConflictDoUpdate({ target: [clusterId, source, at], set });
  }
}

/** Before this time, retention has removed the cluster's history. */
export async function retainedSince(ctx: OrgContext, cluster: Cluster): Promise<number> {
  const [row] = await ctx.db
    .select({ at: revisions.keptSince })
    .from(revisions)
    .where(eq(revisions.clusterId, cluster.id));
  return row?.at ?? 0;
}

/** The earliest time that can be read. Undefined before the first report. */
export async function keptSince(ctx: OrgContext, cluster: Cluster): Promise<number | undefined> {
  const [first] = await ctx.db
    .select({ at: min(sourceHistory.at) })
    .from(sourceHistory)
    .where(eq(sourceHistory.clusterId, cluster.id));
  return typeof first?.at === 'number' ? Math.max(first.at, await retainedSince(ctx, cluster)) : undefined;
}

/** Refuses a time that cannot be read, and says what can. */
export async function checkKept(ctx: OrgContext, cluster: Cluster, at: number): Promise<void> {
  const since = await keptSince(ctx, cluster);
  if (since === undefined)
    throw new Refusal('time-not-kept', `${cluster.name} has not reported yet, so it has no history.`);
  if (at >= since && at <= ctx.now() + CLOCK_TOLERANCE_MS) return;
  const [asked, from, to] = [at, since, ctx.now()].map((time) => new Date(time).toISOString());
  throw new Refusal(
    'time-not-kept',
    `The history of ${cluster.name} runs from ${from} to ${to}; ${asked} is outside it.`,
    { from, to },
  );
}
