import { and, eq, gt, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { sqlTime } from '../database/sql.ts';
import { found } from '../refusal.ts';
import { evaluations, revisions } from '../schema/index.ts';

/** How soon an evaluation is called for. By default it is due at once, and takes its turn. */
export interface Haste {
  /** It goes before those of other clusters. */
  isAlarm?: boolean;
  /** It is due only after this long, and any earlier one will do. */
  mayWaitMs?: number;
}

/** Calls for an evaluation. The cluster's other changes queue behind this lock, so take it late in a transaction. */
export async function raiseRevision(tx: OrgContext, clusterId: string, haste: Haste = {}): Promise<number> {
  const { isAlarm = false, mayWaitMs = 0 } = haste;
  const evaluated = sql`(select ${evaluations.evaluatedRevision} from ${evaluations} where ${evaluations.clusterId} = ${clusterId})`;
  const earlier = sql`case when ${revisions.revision} > ${evaluated} then ${revisions.waitingSince} end`;
  const waitingSince = sql`least(${earlier}, ${sqlTime(tx.now() + mayWaitMs)})`;
  const revision = sql`${revisions.revision} + 1`;
  const rows = await tx.db
    .update(revisions)
    .set({ revision, waitingSince, ...(isAlarm && { alarmRevision: revision }) })
    .where(eq(revisions.clusterId, clusterId))
    .returning({ revision: revisions.revision });
  return found(rows, 'such cluster any more').revision;
}

/** For a caller who needs the answer now: news that may wait becomes due. */
export async function endWait({ db, now }: OrgContext, clusterId: string): Promise<void> {
  await db
    .update(revisions)
    .set({ waitingSince: now() })
    .where(and(eq(revisions.clusterId, clusterId), gt(revisions.waitingSince, now())));
}
