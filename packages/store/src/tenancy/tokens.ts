import { and, desc, eq, gt, isNull, ne, or } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import { hasId } from '../database/sql.ts';
import { found, Refusal } from '../refusal.ts';
import { clusterTokens } from '../schema/index.ts';
import { makeSecret } from './secrets.ts';

export type ClusterToken = typeof clusterTokens.$inferSelect;

/** Long enough to roll a DaemonSet over thousands of nodes. */
export const DEFAULT_OVERLAP_SECONDS = 24 * 3600;

export interface Rotation {
  /** The hash of the caller's own token. Without it, podpath makes one. */
  tokenHash?: string;
  /** How long the cluster's earlier tokens go on working. */
  overlapSeconds?: number;
}

export interface IssuedToken {
  token: ClusterToken;
  secret?: string;
}

export function rotateToken(ctx: OrgContext, cluster: { id: string }, rotation: Rotation): Promise<IssuedToken> {
  const made = rotation.tokenHash === undefined ? makeSecret('ppt') : undefined;
  const hash = made?.hash ?? rotation.tokenHash ?? '';
  const ofCluster = eq(clusterTokens.clusterId, cluster.id);
  return inTransaction(ctx, async (tx) => {
    const [token] = await tx.db
      .insert(clusterTokens)
      .values({ clusterId: cluster.id, hash, hint: made?.hint, createdAt: tx.now() })
      .onConflictDoUpdate({ target: clusterTokens.hash, set: { expiresAt: null }, setWhere: ofCluster })
      .returning();
    if (!token) throw new Refusal('conflict', 'This tokenHash cannot be used. Give each cluster a token of its own.');
    const expiresAt = tx.now() + (rotation.overlapSeconds ?? DEFAULT_OVERLAP_SECONDS) * 1000;
    const outlasting = or(isNull(clusterTokens.expiresAt), gt(clusterTokens.expiresAt, expiresAt));
    await tx.db
      .update(clusterTokens)
      .set({ expiresAt })
      .where(and(ofCluster, ne(clusterTokens.id, token.id), outlasting));
    await audit(tx, 'token.created', cluster, { tokenId: token.id });
    return { token, secret: made?.secret };
  });
}

/** The tokens that still work, newest first. */
export function listTokens(ctx: OrgContext, cluster: { id: string }): Promise<ClusterToken[]> {
  const working = or(isNull(clusterTokens.expiresAt), gt(clusterTokens.expiresAt, ctx.now()));
  return ctx.db
    .select()
    .from(clusterTokens)
    .where(and(eq(clusterTokens.clusterId, cluster.id), working))
    .orderBy(desc(clusterTokens.createdAt));
}

export function revokeToken(ctx: OrgContext, cluster: { id: string }, id: string): Promise<void> {
  return inTransaction(ctx, async (tx) => {
    const revoked = await tx.db
      .delete(clusterTokens)
      .where(and(eq(clusterTokens.clusterId, cluster.id), hasId(clusterTokens.id, id)))
      .returning();
    await audit(tx, 'token.revoked', cluster, { tokenId: found(revoked, `token ${id}`).id });
  });
}
