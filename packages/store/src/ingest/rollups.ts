import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Samples } from '@podpath/snapshot/wire';
import { and, eq, gte, lt, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { Batcher } from '../database/batcher.ts';
import { perDatabase } from '../database/database.ts';
import { lastSeen, rollups } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { REPORTING_WITHIN_MS } from './last-seen.ts';

const HOUR_MS = 3_600_000;

/** Every node hands in its hour within this long of the first. */
const GATHERING_MS = 60_000;

/** The whole fleet sends its hour with its next report, so reports this close together share one statement. */
const ROLLUP_GAP_MS = 20;

export interface HourlySamples {
  node: string;
  /** The start of the hour. */
  hour: number;
  samples: Samples;
}

interface NewRollup {
  clusterId: string;
  hour: Date;
  node: string;
  processId: string;
  packed: string;
  dueAt: Date;
}

/** It also calls for each hour's summary. Rows go in by their keys, so that batches cannot deadlock. */
const writerOf = perDatabase(
  (db) =>
    new Batcher(ROLLUP_GAP_MS, async (reports: NewRollup[][]) => {
      await db.execute(sql`with sent as (
          select sent.* from json_to_recordset(${JSON.stringify(reports.flat())}::text::json)
            as sent("clusterId" uuid, hour timestamptz, node text, "processId" text, packed text, "dueAt" timestamptz)
          where exists (select from clusters where id = sent."clusterId")
        ), stored as (
          insert into rollups (cluster_id, hour, node, process_id, packed)
          select "clusterId", hour, node, "processId", decode(packed, 'base64') from sent order by 1, 2, 3, 4
          on conflict do nothing
        )
        insert into hour_summaries as known (cluster_id, hour, due_at)
        select "clusterId", hour, min("dueAt") from sent group by 1, 2 order by 1, 2
        on conflict (cluster_id, hour)
        do update set arrivals = known.arrivals + 1, due_at = coalesce(known.due_at, excluded.due_at)`);
      return reports.map(() => undefined);
    }),
);

/** Node names share long prefixes, so an hour of a node packs into a few hundred bytes. A repeat changes nothing. */
export function storeRollups(
  ctx: OrgContext,
  cluster: Cluster,
  processId: string,
  hours: HourlySamples[],
): Promise<void> {
  return writerOf(ctx.db).add(
    hours.map(({ node, hour, samples }) => ({
      clusterId: cluster.id,
      hour: new Date(Math.round(hour / HOUR_MS) * HOUR_MS),
      node,
      processId,
      packed: deflateRawSync(JSON.stringify(samples)).toString('base64'),
      dueAt: new Date(ctx.now() + GATHERING_MS),
    })),
  );
}

/** The hours that start in `[from, to)`, oldest first. */
export async function readRollups(
  ctx: OrgContext,
  cluster: Cluster,
  from: number,
  to: number,
): Promise<HourlySamples[]> {
  const rows = await ctx.db
    .select({ node: rollups.node, hour: rollups.hour, packed: rollups.packed })
    .from(rollups)
    .where(and(eq(rollups.clusterId, cluster.id), gte(rollups.hour, from), lt(rollups.hour, to)))
    .orderBy(rollups.hour);
  return rows.map(({ node, hour, packed }) => ({ node, hour, samples: JSON.parse(inflateRawSync(packed).toString()) }));
}

/** Each node's loss and latency: of its last minute, or of the hour around a past time. */
export async function loadSamples(ctx: OrgContext, cluster: Cluster, at?: number): Promise<Map<string, Samples>> {
  const rows =
    at === undefined
      ? await ctx.db
          .select({ node: lastSeen.source, samples: lastSeen.samples })
          .from(lastSeen)
          .where(and(eq(lastSeen.clusterId, cluster.id), gte(lastSeen.at, ctx.now() - REPORTING_WITHIN_MS)))
      : await readRollups(ctx, cluster, at - HOUR_MS + 1, at + 1);
  return new Map(rows.flatMap(({ node, samples }) => (samples ? [[node, samples]] : [])));
}
