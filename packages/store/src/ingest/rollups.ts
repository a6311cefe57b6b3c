import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Samples } from '@podpath/snapshot/wire';
import { and, eq, gte, lt } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { callForSummaries } from '../history/summaries.ts';
import { lastSeen, rollups } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { REPORTING_WITHIN_MS } from './last-seen.ts';

const HOUR_MS = 3_600_000;

export interface HourlySamples {
  node: string;
  /** The start of the hour. */
  hour: number;
  samples: Samples;
}

/** Node names share long prefixes, so an hour of a node packs into a few hundred bytes. A repeat changes nothing. */
export async function storeRollups(
  ctx: OrgContext,
  cluster: Cluster,
  processId: string,
  hours: HourlySamples[],
): Promise<void> {
  const rows = hours.map(({ node, hour, samples }) => ({
    clusterId: cluster.id,
    node,
    processId,
    hour: Math.round(hour / HOUR_MS) * HOUR_MS,
    packed: deflateRawSync(JSON.stringify(samples)),
  }));
  await ctx.db.insert(rollups).values(rows).onConflictDoNothing();
  await callForSummaries(
    ctx,
    cluster,
    rows.map(({ hour }) => hour),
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
