// The state at a time is the latest row at or before it. So a row goes only once a later one, also at or before the
// horizon, has replaced it. Each statement leaves every moment from the horizon on as it was.
import { and, eq, getTableName, isNotNull, lt, type SQL, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { OrgContext } from '../context.ts';
import { sqlTime } from '../database/sql.ts';
import {
  captures,
  chunks,
  diagnoses,
  epochs,
  factHistory,
  hourSummaries,
  incidentEvents,
  ingestSpans,
  replays,
  rollups,
  sourceHistory,
  statusChanges,
  unwatchedSpans,
  upgrades,
} from '../schema/index.ts';
import { PAGE_MARK } from '../state/pages.ts';
import type { Cluster } from '../tenancy/clusters.ts';

export interface Horizons {
  /** For facts, and all else that a moment is made of. At least a day ago. */
  facts: number;
  /** For epochs, upgrades and hourly summaries. */
  summaries: number;
}

/** The rows of a table that may go. */
export interface Pruning {
  table: PgTable;
  where: SQL | undefined;
}

const HOUR_MS = 3_600_000;

/** Whether the table has another row with the same key, called `other`, that meets the condition. */
function hasOther(table: PgTable, key: readonly string[], condition: SQL): SQL {
  const name = getTableName(table);
  const sameKey = ['cluster_id', ...key].map((column) => `other.${column} = ${name}.${column}`).join(' and ');
  return sql`exists (select from ${table} other where ${sql.raw(sameKey)} and ${condition})`;
}

type Timeline =
  typeof factHistory | typeof sourceHistory | typeof diagnoses | typeof captures | typeof epochs | typeof statusChanges;

function replacedRows(
  table: Timeline,
  key: readonly string[],
  cluster: Cluster,
  horizon: number,
  by = sql`true`,
): Pruning {
  const isReplaced = hasOther(table, key, sql`other.at > ${table.at} and other.at <= ${sqlTime(horizon)} and ${by}`);
  return { table, where: and(eq(table.clusterId, cluster.id), lt(table.at, horizon), isReplaced) };
}

/** A row that says that something is gone is itself needed until every row before it has gone. */
function tombstones(
  table: Timeline,
  key: readonly string[],
  cluster: Cluster,
  horizon: number,
  isTombstone: SQL,
): Pruning {
  const isFirst = sql`not ${hasOther(table, key, sql`other.at < ${table.at}`)}`;
  return { table, where: and(eq(table.clusterId, cluster.id), lt(table.at, horizon), isTombstone, isFirst) };
}

/**
 * Whatever writes a row first marks its chunks and pages as used, to within an hour. So a chunk that was last used before the
 * horizon can be named only by rows from around or before it, and ingest, by marking it, takes it out of this set.
 */
function unusedChunks(cluster: Cluster, horizon: number): Pruning {
  const { clusterId, at, ref } = factHistory;
  const named = sql`with recursive named(name) as (
      select json_array_elements_text(${ref}) from ${factHistory}
      where ${eq(clusterId, cluster.id)} and ${lt(at, horizon + 2 * HOUR_MS)} and json_typeof(${ref}) = 'array'
    union
      select json_array_elements_text((select page.json::json from ${chunks} page where page.cluster_id = ${cluster.id} and page.hash = name))
      from named where starts_with(name, ${PAGE_MARK}))
    select name from named`;
  const isNamed = sql`exists (select from (${named}) kept where kept.name = ${chunks.hash})`;
  return {
    table: chunks,
    where: and(eq(chunks.clusterId, cluster.id), lt(chunks.usedAt, horizon), sql`not ${isNamed}`),
  };
}

/** An incident is kept for ever, with its finding, its blame and the events that were told of. */
function spentEvents(cluster: Cluster, horizon: number): Pruning {
  const { orgId, routedAt, notify } = incidentEvents;
  return { table: incidentEvents, where: and(eq(orgId, cluster.orgId), lt(routedAt, horizon), eq(notify, false)) };
}

/** A gap stays while a status from before its end does, which would otherwise seem to have held through it. */
function spentGaps(cluster: Cluster, horizon: number): Pruning {
  const { clusterId, to } = unwatchedSpans;
  const isNeeded = sql`exists (
    select from ${statusChanges} where ${eq(statusChanges.clusterId, cluster.id)} and ${lt(statusChanges.at, to)})`;
  return { table: unwatchedSpans, where: and(eq(clusterId, cluster.id), lt(to, horizon), sql`not ${isNeeded}`) };
}

/** In the order in which to run them. */
export function pruningsFor(cluster: Cluster, { facts, summaries }: Horizons): Pruning[] {
  const own = (
    table: typeof rollups | typeof replays | typeof hourSummaries | typeof upgrades,
    condition: SQL | undefined,
  ): Pruning => ({
    table,
    where: and(eq(table.clusterId, cluster.id), condition),
  });
  return [
    replacedRows(factHistory, ['source', 'fact'], cluster, facts),
    tombstones(factHistory, ['source', 'fact'], cluster, facts, sql`${factHistory.ref} is null`),
    // A late report may alter the past only up to the next whole moment, so the last of those stays too.
    replacedRows(sourceHistory, ['source'], cluster, facts, sql`other.whole`),
    tombstones(sourceHistory, ['source'], cluster, facts, eq(sourceHistory.presence, 'ended')),
    unusedChunks(cluster, facts),
    replacedRows(diagnoses, [], cluster, facts),
    replacedRows(captures, [], cluster, facts),
    own(rollups, lt(rollups.hour, facts - HOUR_MS)),
    own(replays, and(isNotNull(replays.finishedAt), lt(replays.createdAt, facts))),
    spentEvents(cluster, facts),
    { table: ingestSpans, where: lt(ingestSpans.upUntil, summaries) },
    own(hourSummaries, lt(hourSummaries.hour, summaries)),
    own(upgrades, lt(upgrades.lastChangeAt, summaries)),
    replacedRows(statusChanges, [], cluster, summaries),
    spentGaps(cluster, summaries),
    replacedRows(epochs, ['node'], cluster, summaries),
    tombstones(epochs, ['node'], cluster, summaries, eq(epochs.gone, true)),
  ];
}

/** Deletes up to `limit` rows, and returns how many. It passes over rows that others are writing, and so never waits. */
export async function pruneBatch({ db }: OrgContext, { table, where }: Pruning, limit: number): Promise<number> {
  const batch = sql`array(select ctid from ${table} where ${where} limit ${limit} for update skip locked)`;
  const deleted = await db.delete(table).where(sql`ctid = any(${batch})`).returning({ one: sql`1` });
  return deleted.length;
}
