import { and, eq, isNull } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import { hasId, onlyRow } from '../database/sql.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { found, Refusal } from '../refusal.ts';
import { apiKeys, type Labels, orgs, type Role } from '../schema/index.ts';
import { makeSecret } from './secrets.ts';

export type ApiKey = typeof apiKeys.$inferSelect;

export interface NewKey {
  name: string;
  role: Role;
  clusterLabels?: Labels;
  expiresAt?: number;
}

export function createKey(ctx: OrgContext, input: NewKey): Promise<{ key: ApiKey; secret: string }> {
  const { secret, hash, hint } = makeSecret('ppk');
  return inTransaction(ctx, async (tx) => {
    const values = { ...input, orgId: tx.orgId, hash, hint, createdAt: tx.now() };
    const key = onlyRow(await tx.db.insert(apiKeys).values(values).returning());
    await audit(tx, 'key.created', key, { role: key.role, clusterLabels: key.clusterLabels });
    return { key, secret };
  });
}

export async function listKeys(ctx: OrgContext, page: PageRequest): Promise<Page<ApiKey>> {
  const { after, order } = newestFirst(apiKeys.createdAt, apiKeys.id, page);
  const rows = await ctx.db
    .select()
    .from(apiKeys)
    .where(and(eq(apiKeys.orgId, ctx.orgId), isNull(apiKeys.revokedAt), after))
    .orderBy(...order)
    .limit(page.limit + 1);
  return toPage(rows, page, (key) => ({ at: key.createdAt, key: key.id }));
}

/** Refuses to revoke the last key that can make others. */
export function revokeKey(ctx: OrgContext, id: string): Promise<void> {
  return inTransaction(ctx, async (tx) => {
    // Two admins who revoke each other at the same moment take turns here.
    await tx.db.select({ id: orgs.id }).from(orgs).where(eq(orgs.id, tx.orgId)).for('no key update');
    const live = and(eq(apiKeys.orgId, tx.orgId), isNull(apiKeys.revokedAt));
    const revoked = await tx.db
      .update(apiKeys)
      .set({ revokedAt: tx.now() })
      .where(and(live, hasId(apiKeys.id, id)))
      .returning();
    const key = found(revoked, `key ${id}`);
    const admins = await tx.db
      .select({ expiresAt: apiKeys.expiresAt })
      .from(apiKeys)
      .where(and(live, eq(apiKeys.role, 'admin'), isNull(apiKeys.clusterLabels)));
    if (!admins.some(({ expiresAt }) => expiresAt === null || expiresAt > tx.now())) {
      throw new Refusal('conflict', "This is the organisation's last admin key. Create another one first.");
    }
    await audit(tx, 'key.revoked', key);
  });
}
