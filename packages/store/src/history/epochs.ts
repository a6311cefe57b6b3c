import type { Epoch } from '@podpath/engine';
import { and, desc, eq, gte, inArray, lt, not } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { inBatches, proposed } from '../database/sql.ts';
import { type ClusterIdentity, epochs } from '../schema/index.ts';

export type ClusterId = Pick<ClusterIdentity, 'id'>;

export interface EpochWrites {
  epochs: Epoch[];
  /** The times of captures. Their earlier epochs, from a push that this one repeats or follows, are dropped. */
  replacing: number[];
}

/** Those that began at or after a time, or all. */
export async function epochsSince(ctx: OrgContext, { id }: ClusterId, since?: number): Promise<Epoch[]> {
  const rows = await ctx.db
    .select({ epoch: epochs.epoch })
    .from(epochs)
    .where(and(eq(epochs.clusterId, id), since === undefined ? undefined : gte(epochs.at, since)));
  return rows.map(({ epoch }) => epoch);
}

/** By node, for the nodes that are in the cluster now, or were just before some time. */
export async function latestEpochs(ctx: OrgContext, { id }: ClusterId, before?: number): Promise<Map<string, Epoch>> {
  const latest = ctx.db
    .selectDistinctOn([epochs.node], { gone: epochs.gone, epoch: epochs.epoch })
    .from(epochs)
    .where(and(eq(epochs.clusterId, id), before === undefined ? undefined : lt(epochs.at, before)))
    .orderBy(desc(epochs.node), desc(epochs.at))
    .as('latest');
  const rows = await ctx.db.select({ epoch: latest.epoch }).from(latest).where(not(latest.gone));
  return new Map(rows.map(({ epoch }) => [epoch.node, epoch]));
}

export async function writeEpochs(tx: OrgContext, { id }: ClusterId, writes: EpochWrites): Promise<void> {
  if (writes.replacing.length > 0) {
    await tx.db.delete(epochs).where(and(eq(epochs.clusterId, id), inArray(epochs.at, writes.replacing)));
  }
  const rows = writes.epochs.map((epoch) => ({
    clusterId: id,
    node: epoch.node,
    at: epoch.at,
    gone: epoch.gone ?? false,
    epoch,
  }));
  const set = { gone: proposed(epochs.gone), epoch: proposed(epochs.epoch) };
  for (const batch of inBatches(rows)) {
    await tx.db
      .insert(epochs)
      .values(batch)
      .onConflictDoUpdate({ target: [epochs.clusterId, epochs.node, epochs.at], set });
  }
}
