// The stored changes of a cluster, newest first, each with what it replaced. The engine puts them into words.
import type { Diagnosis, Status } from '@podpath/engine';
import type { CollectedFact } from '@podpath/snapshot/wire';
import { and, type Column, desc, eq, gte, lte, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { isAnyOf, sqlTime } from '../database/sql.ts';
import { readChunks } from '../ingest/chunks.ts';
import { CLUSTER_SOURCE, diagnoses, factHistory } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';

/** The name under which a change of status stands among the cluster's facts. */
export const HEALTH_FACT = 'health';

/** A place in the timeline. */
export interface Position {
  at: number;
  source: string;
  fact: string;
}

/** Only the chunks that differ are there. */
export interface FactEdit extends Position {
  before: CollectedFact<unknown>;
  after: CollectedFact<unknown>;
}

export interface StatusEdit extends Position {
  previous: Status | null;
  diagnosis: Diagnosis;
}

export interface TimelineQuery {
  from: number;
  to: number;
  facts: readonly string[];
  sources?: readonly string[];
  /** The first place to read. */
  start?: Position;
}

export interface TimelineBatch {
  edits: (FactEdit | StatusEdit)[];
  next?: Position;
}

function atOrAfter(start: Position | undefined, at: Column, source: SQL, fact: SQL): SQL | undefined {
  if (!start) return undefined;
  return and(
    lte(at, start.at),
    sql`(${at}, ${source}, ${fact}) <= (${sqlTime(start.at)}, ${start.source}, ${start.fact})`,
  );
}

/** In the order of JavaScript's comparisons, whatever the database's locale. */
function plainly(text: Column | string): SQL {
  return sql`(${text}::text collate "C")`;
}

function newestFirst(a: Position, b: Position): number {
  const compare = (x: string, y: string): number => Number(x < y) - Number(x > y);
  return b.at - a.at || compare(a.source, b.source) || compare(a.fact, b.fact);
}

/** A fact that could not be collected for a while is compared with what it last was. */
function factRows(
  ctx: OrgContext,
  cluster: Cluster,
  { from, to, facts, sources, start }: TimelineQuery,
  limit: number,
) {
  const { clusterId, source, fact, at, ref } = factHistory;
  const before = sql<string[]>`(
    select earlier.ref from fact_history earlier
    where (earlier.cluster_id, earlier.source, earlier.fact) = (fact_history.cluster_id, fact_history.source, fact_history.fact)
      and earlier.at < fact_history.at and json_typeof(earlier.ref) = 'array'
    order by earlier.at desc limit 1)`;
  return ctx.db
    .select({ at, source, fact, before, after: sql<string[]>`${ref}` })
    .from(factHistory)
    .where(
      and(
        eq(clusterId, cluster.id),
        gte(at, from),
        lte(at, to),
        isAnyOf(fact, facts),
        sources && isAnyOf(source, sources),
        atOrAfter(start, at, plainly(source), plainly(fact)),
        sql`json_typeof(${ref}) = 'array' and ${before}::text <> ${ref}::text`,
      ),
    )
    .orderBy(desc(at), desc(plainly(source)), desc(plainly(fact)))
    .limit(limit);
}

async function statusRows(
  ctx: OrgContext,
  cluster: Cluster,
  query: TimelineQuery,
  limit: number,
): Promise<StatusEdit[]> {
  if (!query.facts.includes(HEALTH_FACT)) return [];
  const { clusterId, at, status, diagnosis } = diagnoses;
  const previous = sql<Status | null>`(
    select earlier.status from diagnoses earlier
    where earlier.cluster_id = diagnoses.cluster_id and earlier.at < diagnoses.at
    order by earlier.at desc limit 1)`;
  const rows = await ctx.db
    .select({ at, previous, diagnosis })
    .from(diagnoses)
    .where(
      and(
        eq(clusterId, cluster.id),
        gte(at, query.from),
        lte(at, query.to),
        atOrAfter(query.start, at, plainly(CLUSTER_SOURCE), plainly(HEALTH_FACT)),
        sql`${status} is distinct from ${previous}`,
      ),
    )
    .orderBy(desc(at))
    .limit(limit);
  return rows.map((row) => ({ ...row, source: CLUSTER_SOURCE, fact: HEALTH_FACT }));
}

function onlyIn(hashes: readonly string[], others: readonly string[]): string[] {
  const shared = new Set(others);
  return hashes.filter((hash) => !shared.has(hash));
}

/** Up to `limit` edits, and where the next batch starts. */
export async function readTimeline(
  ctx: OrgContext,
  cluster: Cluster,
  query: TimelineQuery,
  limit: number,
): Promise<TimelineBatch> {
  const facts = (await factRows(ctx, cluster, query, limit + 1)).map(({ before, after, ...position }) => ({
    ...position,
    removed: onlyIn(before, after),
    added: onlyIn(after, before),
  }));
  const rows = [...facts, ...(await statusRows(ctx, cluster, query, limit + 1))].sort(newestFirst);
  const [batch, next] = [rows.slice(0, limit), rows[limit]];
  const hashes = batch.flatMap((row) => ('added' in row ? [...row.removed, ...row.added] : []));
  const entries = await readChunks(ctx, cluster, [...new Set(hashes)]);
  const factOf = (list: string[]): CollectedFact<unknown> => ({
    chunks: list.map((hash) => ({ hash, entries: entries.get(hash) ?? [] })),
  });
  return {
    edits: batch.map((row) =>
      'added' in row ? { ...row, before: factOf(row.removed), after: factOf(row.added) } : row,
    ),
    next: next && { at: next.at, source: next.source, fact: next.fact },
  };
}
