import type { Gauges, Samples } from '@podpath/snapshot/wire';
import { and, eq, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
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

/** Forgives two lost reports. */
export const REPORTING_WITHIN_MS = 90_000;

/** A little less than the engine takes to call a source stale, so that a stale source's return always wakes it. */
export function silenceAfterMs({ grace }: Cluster): number {
  return Math.min(REPORTING_WITHIN_MS, (grace.silentSeconds ?? Number.POSITIVE_INFINITY) * 800);
}

/** The row that tells history when a source that has since been silent was last heard. */
export function silenceMoment({ source, at, gauges, remoteAddress }: LastSeen, changedAt: number): NewMoment {
  return { source, at: Math.max(at, changedAt) + 1, presence: 'silent', whole: false, gauges, remoteAddress };
}

function prepareTouch(db: Database) {
  const given = sql.placeholder;
  const conntrackHigh = sql`coalesce(${given('conntrack')}::float8 >= ${lastSeen.conntrackMark}, false)`;
  return db
    .update(lastSeen)
    .set({
      at: sql`${given('at')}::timestamptz`,
      gauges: sql`${given('gauges')}::text::json`,
      samples: sql`${given('samples')}::text::json`,
      remoteAddress: sql`${given('remoteAddress')}`,
    })
    .where(
      and(
        eq(lastSeen.clusterId, given('clusterId')),
        eq(lastSeen.source, given('source')),
        eq(lastSeen.processId, given('processId')),
        eq(lastSeen.digest, given('digest')),
        sql`${lastSeen.at} > ${given('silentBefore')}::timestamptz`,
        eq(lastSeen.conntrackHigh, conntrackHigh),
      ),
    )
    .returning({ touched: sql`1` })
    .prepare('touch_last_seen');
}

/** Building the statement would cost more than running it. */
const touches = new WeakMap<Database, ReturnType<typeof prepareTouch>>();

/**
 * All that a quiet report costs: one update. It matches no row, and returns false, if the report is not as quiet as
 * it looks: the state is unknown, a silence has ended, or the conntrack table has crossed its mark.
 */
export async function touchLastSeen({ db, now }: OrgContext, cluster: Cluster, beat: Heartbeat): Promise<boolean> {
  const touch = touches.get(db) ?? prepareTouch(db);
  touches.set(db, touch);
  const rows = await touch.execute({
    clusterId: cluster.id,
    source: beat.source,
    processId: beat.processId,
    digest: beat.digest,
    at: new Date(now()).toISOString(),
    silentBefore: new Date(now() - silenceAfterMs(cluster)).toISOString(),
    gauges: JSON.stringify(beat.gauges) ?? null,
    samples: JSON.stringify(beat.samples) ?? null,
    remoteAddress: beat.remoteAddress ?? null,
    conntrack: beat.gauges?.conntrackCount ?? null,
  });
  return rows.length > 0;
}
