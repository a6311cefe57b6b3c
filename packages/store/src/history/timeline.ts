// The stored changes of a cluster, newest first, each with what it replaced. The engine puts them into words.
import type { Diagnosis, Status } from '@podpath/engine';
import { and, type Column, desc, eq, gte, lte, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { isAnyOf, sqlTime } from '../database/sql.ts';
import { CLUSTER_SOURCE, diagnoses, factHistory } from '../schema/index.ts';
import type { ListPair } from '../state/pages.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { EditReader, type Sides } from './edits.ts';

/** The name under which a change of status stands among the cluster's facts. */
export const HEALTH_FACT = 'health';

/** A short page often needs only a few edits, so batches start small. */
const FIRST_BATCH = 25;
const LARGEST_BATCH = 200;
/** One question reads no further than the edit that takes it past this much JSON. */
const MOST_BYTES_READ = 32_000_000;

/** A place in the timeline. */
export interface Position {
  at: number;
  source: string;
  fact: string;
}

export type FactEdit = Position & Sides;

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

/** Reads edits one at a time, newest first, for as long as the caller wants more and its allowance lasts. */
export class Timeline {
  /** Once the edits have run out: where to go on, if it was the allowance that ended. */
  next: Position | undefined;

  readonly #ctx: OrgContext;
  readonly #cluster: Cluster;

  constructor(ctx: OrgContext, cluster: Cluster) {
    this.#ctx = ctx;
    this.#cluster = cluster;
  }

  async *edits(query: TimelineQuery, mostEdits: number): AsyncGenerator<FactEdit | StatusEdit> {
    const reader = new EditReader(this.#ctx, this.#cluster);
    this.next = query.start;
    for (
      let read = 0, limit = FIRST_BATCH;
      read < mostEdits;
      read += limit, limit = Math.min(2 * limit, LARGEST_BATCH)
    ) {
      const rows = await this.#rows({ ...query, start: this.next }, limit + 1);
      const batch = rows.slice(0, limit);
      const facts = reader.read(batch.filter((row) => 'before' in row));
      for (const [index, row] of batch.entries()) {
        yield 'before' in row ? (await facts.next()).value : row;
        const following = rows[index + 1];
        this.next = following && { at: following.at, source: following.source, fact: following.fact };
        if (reader.bytesRead > MOST_BYTES_READ) return;
      }
      if (rows.length > limit) continue;
      this.next = undefined;
      return;
    }
  }

  async #rows(query: TimelineQuery, limit: number): Promise<((Position & ListPair) | StatusEdit)[]> {
    const facts = await factRows(this.#ctx, this.#cluster, query, limit);
    return [...facts, ...(await statusRows(this.#ctx, this.#cluster, query, limit))].sort(newestFirst);
  }
}
