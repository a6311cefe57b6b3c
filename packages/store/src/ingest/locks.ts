// Advisory, since a new source has no row to lock yet; and only for the transaction, which a pooler allows.
import { sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import type { Cluster } from '../tenancy/clusters.ts';

export async function lockSource(tx: OrgContext, { id }: Cluster, source: string): Promise<void> {
  await tx.db.execute(
    sql`select pg_advisory_xact_lock_shared(hashtextextended(${id}, 0)), pg_advisory_xact_lock(hashtext(${id}), hashtext(${source}))`,
  );
}

export async function lockAllSources(tx: OrgContext, { id }: Cluster): Promise<void> {
  await tx.db.execute(sql`select pg_advisory_xact_lock(hashtextextended(${id}, 0))`);
}
