import { and, eq, isNull, or, type SQL } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import { hasId, onlyRow } from '../database/sql.ts';
import { found, Refusal } from '../refusal.ts';
import { apiKeys, orgs } from '../schema/index.ts';
import { createKey } from './keys.ts';
import { hashSecret } from './secrets.ts';

export type Org = typeof orgs.$inferSelect;

/** The operator stands outside every organisation. */
type OperatorAccess = Pick<OrgContext, 'db' | 'now' | 'requestId'>;

function asOperator({ db, now, requestId }: OperatorAccess, orgId: string): OrgContext {
  return { db, now, requestId, orgId, actor: { type: 'operator' } };
}

export async function getOrg(ctx: OrgContext): Promise<Org> {
  return found(await ctx.db.select().from(orgs).where(eq(orgs.id, ctx.orgId)), 'such organisation');
}

export function createOrg(access: OperatorAccess, name: string): Promise<{ org: Org; key: string }> {
  return access.db.transaction(async (db) => {
    const org = onlyRow(await db.insert(orgs).values({ name, createdAt: access.now() }).returning());
    const tx = asOperator({ ...access, db }, org.id);
    await audit(tx, 'org.created', org);
    return { org, key: (await createKey(tx, { name: 'admin', role: 'admin' })).secret };
  });
}

async function revokeWhere(tx: OrgContext, condition: SQL | undefined): Promise<number> {
  const revoked = await tx.db
    .update(apiKeys)
    .set({ revokedAt: tx.now() })
    .where(and(eq(apiKeys.orgId, tx.orgId), isNull(apiKeys.revokedAt), condition))
    .returning();
  for (const key of revoked) await audit(tx, 'key.revoked', key);
  return revoked.length;
}

/** A new value replaces the setting's earlier key. A value that was revoked stays revoked. */
async function adoptAdminKey(tx: OrgContext, secret: string): Promise<void> {
  const hash = hashSecret(secret);
  if ((await tx.db.$count(apiKeys, eq(apiKeys.hash, hash))) > 0) return;
  await revokeWhere(tx, eq(apiKeys.fromSettings, true));
  const rows = await tx.db
    .insert(apiKeys)
    .values({
      orgId: tx.orgId,
      name: 'PODPATH_ADMIN_KEY',
      role: 'admin',
      hash,
      fromSettings: true,
      createdAt: tx.now(),
    })
    .returning();
  await audit(tx, 'key.created', onlyRow(rows), { role: 'admin' });
}

/** Safe in any number of processes at once. Without `adminKey`, exactly one of them gets a new key to show. */
export function ensureFirstOrg(access: OperatorAccess, adminKey?: string): Promise<{ newKey?: string }> {
  return access.db.transaction(async (db) => {
    const values = { name: 'default', isFirst: true, createdAt: access.now() };
    const [created] = await db.insert(orgs).values(values).onConflictDoNothing().returning();
    const org = onlyRow(await db.select().from(orgs).where(eq(orgs.isFirst, true)).for('no key update'));
    const tx = asOperator({ ...access, db }, org.id);
    if (created) await audit(tx, 'org.created', org);
    if (adminKey) await adoptAdminKey(tx, adminKey);
    else if (created) return { newKey: (await createKey(tx, { name: 'admin', role: 'admin' })).secret };
    return {};
  });
}

/** Makes a new admin key for an organisation, by default the first, and revokes the admin keys that it had. */
export async function recoverAdminKey(
  access: OperatorAccess,
  options: { org?: string; keepOthers?: boolean },
): Promise<{ org: Org; key: string; revoked: number }> {
  const { org: wanted, keepOthers } = options;
  const matches = await access.db
    .select()
    .from(orgs)
    .where(wanted === undefined ? eq(orgs.isFirst, true) : or(hasId(orgs.id, wanted), eq(orgs.name, wanted)));
  if (matches.length > 1) {
    const ids = matches.map(({ id }) => id).join(', ');
    throw new Refusal('conflict', `Several organisations are called ${wanted}. Give one of their ids: ${ids}.`);
  }
  const org = found(matches, `organisation ${wanted ?? 'in this database yet'}`);
  return inTransaction(asOperator(access, org.id), async (tx) => {
    const unlimitedAdmins = and(eq(apiKeys.role, 'admin'), isNull(apiKeys.clusterLabels));
    const revoked = keepOthers ? 0 : await revokeWhere(tx, unlimitedAdmins);
    return { org, revoked, key: (await createKey(tx, { name: 'recovered', role: 'admin' })).secret };
  });
}
