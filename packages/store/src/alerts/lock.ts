// Every write to an organisation's alert tables takes this one lock, so routing sees channels, silences and threads
// stand still, and no wake-up is lost. It belongs to the transaction, so it works behind a pooler, and it is never
// held while a receiver is called.
import { type SQL, sql } from 'drizzle-orm';
import { inTransaction, type OrgContext } from '../context.ts';

function lockKey({ orgId }: OrgContext): SQL {
  return sql`hashtextextended(${`alerts ${orgId}`}, 0)`;
}

export function withAlertLock<Result>(ctx: OrgContext, work: (tx: OrgContext) => Promise<Result>): Promise<Result> {
  return inTransaction(ctx, async (tx) => {
    await tx.db.execute(sql`select pg_advisory_xact_lock(${lockKey(tx)})`);
    return work(tx);
  });
}
