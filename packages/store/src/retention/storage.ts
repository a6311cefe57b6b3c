// What each organisation keeps in the database, so that one cannot fill the disk that all share.
import { and, eq, inArray, ne, sql, sum } from 'drizzle-orm';
import { inTransaction, type OrgContext } from '../context.ts';
import { onlyRow } from '../database/sql.ts';
import { raiseRevision } from '../evaluation/revisions.ts';
import { chunks, clusters, factHistory, sourceHistory } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';

/** What a row takes beside its document, with its indexes. */
export const BYTES_OF_A_ROW = 300;

export async function addStoredBytes({ db }: OrgContext, cluster: Cluster, bytes: number): Promise<void> {
  await db
    .update(clusters)
    .set({ storedBytes: sql`${clusters.storedBytes} + ${bytes}` })
    .where(eq(clusters.id, cluster.id));
}

/** Postgres knows the size of a document as it is stored, compressed, without reading it. */
export async function recountStoredBytes(ctx: OrgContext, cluster: Cluster): Promise<void> {
  const documents = [
    [chunks, chunks.json],
    [factHistory, factHistory.ref],
    [sourceHistory, sourceHistory.gauges],
  ] as const;
  let storedBytes = 0;
  for (const [table, document] of documents) {
    const bytes = sql`coalesce(sum(coalesce(pg_column_size(${document}), 0) + ${BYTES_OF_A_ROW}), 0)`.mapWith(Number);
    storedBytes += onlyRow(await ctx.db.select({ bytes }).from(table).where(eq(table.clusterId, cluster.id))).bytes;
  }
  await ctx.db.update(clusters).set({ storedBytes }).where(eq(clusters.id, cluster.id));
}

export const STORAGE_REFUSAL =
  "The organisation's history has reached the size that this service keeps for one (PODPATH_ORG_GIGABYTES), so changes are refused.";

/** Says whether the organisation is over the limit. When that changes, each of its clusters is judged again. */
export async function reviewStorage(ctx: OrgContext, limitBytes: number): Promise<boolean> {
  const ofOrg = eq(clusters.orgId, ctx.orgId);
  const [totals] = await ctx.db
    .select({
      bytes: sum(clusters.storedBytes).mapWith(Number),
      anyFull: sql<boolean>`bool_or(${clusters.isStorageFull})`,
      allFull: sql<boolean>`bool_and(${clusters.isStorageFull})`,
    })
    .from(clusters)
    .where(ofOrg);
  const isFull = (totals?.bytes ?? 0) >= limitBytes;
  if (isFull ? totals?.allFull : !totals?.anyFull) return isFull;
  await inTransaction(ctx, async (tx) => {
    // In order, so that two processes cannot deadlock.
    const behind = tx.db
      .select({ id: clusters.id })
      .from(clusters)
      .where(and(ofOrg, ne(clusters.isStorageFull, isFull)))
      .orderBy(clusters.id)
      .for('no key update');
    const changed = await tx.db
      .update(clusters)
      .set({ isStorageFull: isFull })
      .where(inArray(clusters.id, behind))
      .returning({ id: clusters.id, deletedAt: clusters.deletedAt });
    for (const { id, deletedAt } of changed) if (deletedAt === null) await raiseRevision(tx, id);
  });
  return isFull;
}
