import {
  type BlamedFault,
  reviewUpgrades,
  type UpgradeEvidence,
  type UpgradeRecord,
  type UpgradeReview,
} from '@podpath/engine';
import { and, desc, eq, gte, ne, not, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { inBatches, isAnyOf, proposed } from '../database/sql.ts';
import { evaluations, upgradeCheckpoints, upgrades } from '../schema/index.ts';
import { faultsSince } from './blame.ts';
import { type ClusterId, epochsSince } from './epochs.ts';

export interface StoredEvidence extends UpgradeEvidence {
  faults: BlamedFault[];
}

export interface UpgradeWrites extends UpgradeReview {
  /** It was made from all the epochs, and so replaces all that was stored. */
  isWhole: boolean;
}

/** The checkpoint and what came after it; or, with `whole`, every epoch and fault. */
export async function upgradeEvidence(
  ctx: OrgContext,
  cluster: ClusterId,
  { whole = false } = {},
): Promise<StoredEvidence> {
  const [stored] = whole
    ? []
    : await ctx.db.select().from(upgradeCheckpoints).where(eq(upgradeCheckpoints.clusterId, cluster.id));
  const checkpoint = stored?.checkpoint;
  const epochs = await epochsSince(ctx, cluster, checkpoint?.at);
  return { checkpoint, epochs, faults: await faultsSince(ctx, cluster, checkpoint?.at) };
}

export async function writeUpgrades(
  tx: OrgContext,
  { id: clusterId }: ClusterId,
  writes: UpgradeWrites,
): Promise<void> {
  const { checkpoint, isWhole } = writes;
  const rows = writes.upgrades.map(({ isOpen, reachedAt: _, ...record }) => ({
    clusterId,
    id: record.upgrade.id,
    startedAt: Date.parse(record.upgrade.startedAt),
    lastChangeAt: record.lastChangeAt,
    isOpen,
    record,
  }));
  const isGone = not(
    isAnyOf(
      upgrades.id,
      rows.map(({ id }) => id),
    ),
  );
  await tx.db
    .delete(upgrades)
    .where(and(eq(upgrades.clusterId, clusterId), isWhole ? undefined : upgrades.isOpen, isGone));
  const { lastChangeAt, isOpen, record } = upgrades;
  for (const batch of inBatches(rows)) {
    await tx.db
      .insert(upgrades)
      .values(batch)
      .onConflictDoUpdate({
        target: [upgrades.clusterId, upgrades.id],
        set: { lastChangeAt: proposed(lastChangeAt), isOpen: proposed(isOpen), record: proposed(record) },
        setWhere: sql`${isOpen} <> ${proposed(isOpen)} or ${record}::text <> ${proposed(record)}::text`,
      });
  }
  if (checkpoint) {
    await tx.db
      .insert(upgradeCheckpoints)
      .values({ clusterId, checkpoint })
      .onConflictDoUpdate({
        target: upgradeCheckpoints.clusterId,
        set: { checkpoint: proposed(upgradeCheckpoints.checkpoint) },
      });
  } else if (isWhole) await tx.db.delete(upgradeCheckpoints).where(eq(upgradeCheckpoints.clusterId, clusterId));
}

/** Newest first: those with a change at or after a time, or all. */
export async function readUpgrades(
  ctx: OrgContext,
  cluster: ClusterId,
  changedSince?: number,
): Promise<UpgradeRecord[]> {
  const [unreviewed] = await ctx.db
    .select({ id: evaluations.clusterId })
    .from(evaluations)
    .where(and(eq(evaluations.clusterId, cluster.id), ne(evaluations.upgradesVersion, evaluations.epochsVersion)));
  // A release that stored no upgrades evaluated it last. A cluster of captures stays so until its next push.
  if (unreviewed) {
    const review = reviewUpgrades(await upgradeEvidence(ctx, cluster, { whole: true }), ctx.now());
    return review.upgrades.filter(({ lastChangeAt }) => lastChangeAt >= (changedSince ?? lastChangeAt));
  }
  const rows = await ctx.db
    .select({ record: upgrades.record })
    .from(upgrades)
    .where(
      and(
        eq(upgrades.clusterId, cluster.id),
        changedSince === undefined ? undefined : gte(upgrades.lastChangeAt, changedSince),
      ),
    )
    .orderBy(desc(upgrades.startedAt), desc(upgrades.lastChangeAt), desc(upgrades.id));
  return rows.map(({ record }) => record);
}
