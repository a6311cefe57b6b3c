import { eq, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { sqlTime } from '../database/sql.ts';
import { found } from '../refusal.ts';
import { evaluations, revisions } from '../schema/index.ts';

/**
 * Calls for an evaluation, which an alarm puts before those of other clusters. The cluster's other changes queue behind
 * this lock, so take it late in a transaction.
 */
export async function raiseRevision(tx: OrgContext, clusterId: string, { isAlarm = false } = {}): Promise<number> {
  const evaluated = sql`(select ${evaluations.evaluatedRevision} from ${evaluations} where ${evaluations.clusterId} = ${clusterId})`;
  const waitingSince = sql`case when ${revisions.revision} > ${evaluated} then ${revisions.waitingSince} else ${sqlTime(tx.now())} end`;
  const revision = sql`${revisions.revision} + 1`;
  const rows = await tx.db
    .update(revisions)
    .set({ revision, waitingSince, ...(isAlarm && { alarmRevision: revision }) })
    .where(eq(revisions.clusterId, clusterId))
    .returning({ revision: revisions.revision });
  return found(rows, 'such cluster any more').revision;
}
