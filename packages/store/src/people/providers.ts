import { eq } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import { hasId } from '../database/sql.ts';
import { changesIn } from '../patch.ts';
import { found, Refusal } from '../refusal.ts';
import { incidents, orgs, providers } from '../schema/index.ts';

export type Provider = typeof providers.$inferSelect;
export type ProviderSpec = Omit<Provider, 'id' | 'orgId'>;

export async function findProvider({ db, orgId }: Pick<OrgContext, 'db' | 'orgId'>): Promise<Provider | undefined> {
  const [provider] = await db.select().from(providers).where(eq(providers.orgId, orgId));
  return provider;
}

/** For someone who has not signed in: by its name, else by the incident that they came for, else the first organisation's. */
export async function providerForVisitor(
  db: Database,
  { name, incidentId = '' }: { name?: string; incidentId?: string },
): Promise<Provider | undefined> {
  if (name !== undefined) return (await db.select().from(providers).where(eq(providers.name, name)))[0];
  const [ofIncident] = await db
    .select({ orgId: incidents.orgId })
    .from(incidents)
    .where(hasId(incidents.id, incidentId));
  const [first] = await db.select({ orgId: orgs.id }).from(orgs).where(eq(orgs.isFirst, true));
  const owner = ofIncident ?? first;
  return owner && findProvider({ db, ...owner });
}

/** Any change ends every session, so that nobody keeps a role that their group has lost. A repeat changes nothing. */
export function putProvider(ctx: OrgContext, spec: ProviderSpec): Promise<Provider> {
  return inTransaction(ctx, async (tx) => {
    // Two admins who save at the same moment take turns here.
    await tx.db.select({ id: orgs.id }).from(orgs).where(eq(orgs.id, tx.orgId)).for('no key update');
    const existing = await findProvider(tx);
    if (existing && !changesIn(spec, existing)) return existing;
    await tx.db.delete(providers).where(eq(providers.orgId, tx.orgId));
    const [provider] = await tx.db
      .insert(providers)
      .values({ ...spec, orgId: tx.orgId })
      .onConflictDoNothing()
      .returning();
    if (!provider) throw new Refusal('name-taken', `Another organisation signs in as ${spec.name}. Give another name.`);
    const { sealed, ...shown } = spec;
    await audit(tx, 'sign-in.updated', provider, { ...shown, secretsChanged: sealed !== existing?.sealed });
    return provider;
  });
}

export function deleteProvider(ctx: OrgContext): Promise<void> {
  return inTransaction(ctx, async (tx) => {
    const deleted = await tx.db.delete(providers).where(eq(providers.orgId, tx.orgId)).returning();
    await audit(tx, 'sign-in.removed', found(deleted, 'OpenID provider'));
  });
}
