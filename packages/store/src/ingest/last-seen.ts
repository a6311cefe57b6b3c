import type { Gauges, Samples } from '@podpath/snapshot/wire';
import { and, eq, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { Batcher } from '../database/batcher.ts';
import { perDatabase } from '../database/database.ts';
import { lastSeen } from '../schema/index.ts';
import type { NewMoment } from '../state/history.ts';
import type { Cluster } from '../tenancy/clusters.ts';

export type LastSeen = typeof lastSeen.$inferSelect;

/** What every live report says, whether or not it carries a change. */
export interface Heartbeat {
  source: string;
  processId: string;
  digest: string;
  gauges?: Gauges;
  samples?: Samples;
  remoteAddress?: string;
}

/** Forgives two lost reports at the usual pace, and one retry under overload. */
export const REPORTING_WITHIN_MS = 90_000;

/** A little less than the engine takes to call a source stale, so that a stale source's return always wakes it. */
export function silenceAfterMs({ grace }: Cluster): number {
  return Math.min(REPORTING_WITHIN_MS, (grace.silentSeconds ?? Number.POSITIVE_INFINITY) * 800);
}

/** The row that tells history when a source that has since been silent was last heard. */
export function silenceMoment({ source, at, gauges, remoteAddress }: LastSeen, changedAt: number): NewMoment {
  return { source, at: Math.max(at, changedAt) + 1, presence: 'silent', whole: false, gauges, remoteAddress };
}

/** Most of a quiet report's cost is the statement and its commit, so reports this close together share them. */
const TOUCH_GAP_MS = 20;

interface Touch extends Heartbeat {
  clusterId: string;
  at: string;
  silentBefore: string;
  conntrack?: number;
}

/** A locked row is skipped: a batch that waited would hold up other clusters' reports, and could deadlock. */
const QUIET_TOUCHES = sql`(
  select touch.* from json_to_recordset(${sql.placeholder('touches')}::text::json) as touch(
    turn int, "clusterId" uuid, source text, "processId" text, digest text, at timestamptz, "silentBefore" timestamptz,
    gauges json, samples json, "remoteAddress" text, conntrack float8
  ), lateral (
    select from ${lastSeen} seen
    where (seen.cluster_id, seen.source) = (touch."clusterId", touch.source)
      and (seen.process_id, seen.digest) = (touch."processId", touch.digest)
      and seen.at > touch."silentBefore"
      and seen.conntrack_high = coalesce(touch.conntrack >= seen.conntrack_mark, false)
    for update skip locked
  ) held
) quiet`;

const toucherOf = perDatabase((db) => {
  const update = db
    .update(lastSeen)
    .set({
      at: sql`quiet.at`,
      gauges: sql`quiet.gauges`,
      samples: sql`quiet.samples`,
      remoteAddress: sql`quiet."remoteAddress"`,
    })
    .from(QUIET_TOUCHES)
    .where(and(eq(lastSeen.clusterId, sql`quiet."clusterId"`), eq(lastSeen.source, sql`quiet.source`)))
    .returning({ turn: sql<number>`quiet.turn` })
    .prepare('touch_last_seen');
  return new Batcher(TOUCH_GAP_MS, async (touches: Touch[]) => {
    const rows = await update.execute({ touches: JSON.stringify(touches.map((touch, turn) => ({ turn, ...touch }))) });
    const touched = new Set(rows.map(({ turn }) => turn));
    return touches.map((_, turn) => touched.has(turn));
  });
});

/**
 * All that a quiet report costs: the update of one row. Returns false, and changes nothing, if the report is not as
 * quiet as it looks: the state is unknown or being changed, a silence has ended, or conntrack has crossed its mark.
 * A silence shorter than `forgivenMs` does not count as one.
 */
export function touchLastSeen(
  { db, now }: OrgContext,
  cluster: Cluster,
  beat: Heartbeat,
  forgivenMs = 0,
): Promise<boolean> {
  const { source, processId, digest, gauges, samples, remoteAddress } = beat;
  return toucherOf(db).add({
    clusterId: cluster.id,
    source,
    processId,
    digest,
    gauges,
    samples,
    remoteAddress,
    at: new Date(now()).toISOString(),
    silentBefore: new Date(now() - Math.max(silenceAfterMs(cluster), forgivenMs)).toISOString(),
    conntrack: gauges?.conntrackCount,
  });
}
