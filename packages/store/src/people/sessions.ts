import { and, eq, gt, isNotNull, lt } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import { hasId, onlyRow } from '../database/sql.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { found } from '../refusal.ts';
import { type Actor, type GroupGrant, sessions } from '../schema/index.ts';
import { hashSecret, makeSecret } from '../tenancy/secrets.ts';
import type { Provider } from './providers.ts';

export type Session = typeof sessions.$inferSelect;
export type Person = Pick<Session, 'subject' | 'name'>;

export interface OpenedSession {
  session: Session;
  secret: string;
}

/** The command line claims its session as soon as the browser reaches it. */
const CLAIM_WITHIN_MS = 60_000;

export function actorOf({ subject, name }: Person): Actor {
  return { type: 'person', id: subject, name };
}

/** With a `claim`, the secret does not work: the command line gets its own from `claimSession`. */
export function openSession(
  access: Pick<OrgContext, 'db' | 'now' | 'requestId'>,
  provider: Provider,
  person: Person,
  { group, role, clusterLabels }: GroupGrant,
  claim?: string,
): Promise<OpenedSession> {
  const { secret, hash } = makeSecret('pps');
  const proof: Pick<Session, 'client' | 'hash' | 'claimHash'> =
    claim === undefined
      ? { client: 'browser', hash, claimHash: null }
      : { client: 'cli', hash: null, claimHash: hashSecret(claim) };
  const { id: providerId, orgId, sessionSeconds } = provider;
  return inTransaction({ ...access, orgId, actor: actorOf(person) }, async (tx) => {
    const createdAt = tx.now();
    const expiresAt = createdAt + sessionSeconds * 1000;
    const values = { ...person, ...proof, orgId, providerId, role, clusterLabels, createdAt, expiresAt };
    const session = onlyRow(await tx.db.insert(sessions).values(values).returning());
    await audit(tx, 'session.started', session, { client: session.client, group, role, clusterLabels });
    return { session, secret };
  });
}

/** Works once. */
export async function claimSession(db: Database, claim: string, now: number): Promise<OpenedSession | undefined> {
  const { secret, hash } = makeSecret('pps');
  const [session] = await db
    .update(sessions)
    .set({ hash, claimHash: null })
    .where(and(eq(sessions.claimHash, hashSecret(claim)), gt(sessions.createdAt, now - CLAIM_WITHIN_MS)))
    .returning();
  return session && { session, secret };
}

export async function listSessions(ctx: OrgContext, page: PageRequest): Promise<Page<Session>> {
  const { after, order } = newestFirst(sessions.createdAt, sessions.id, page);
  const rows = await ctx.db
    .select()
    .from(sessions)
    .where(and(eq(sessions.orgId, ctx.orgId), isNotNull(sessions.hash), gt(sessions.expiresAt, ctx.now()), after))
    .orderBy(...order)
    .limit(page.limit + 1);
  return toPage(rows, page, ({ createdAt, id }) => ({ at: createdAt, key: id }));
}

export function endSession(ctx: OrgContext, id: string): Promise<void> {
  return inTransaction(ctx, async (tx) => {
    const ended = await tx.db
      .delete(sessions)
      .where(and(eq(sessions.orgId, tx.orgId), hasId(sessions.id, id)))
      .returning();
    await audit(tx, 'session.ended', found(ended, `session ${id}`));
  });
}

/** Across all organisations. The audit log keeps who signed in, and when. */
export async function pruneSessions(db: Database, now: number): Promise<void> {
  await db.delete(sessions).where(lt(sessions.expiresAt, now));
}
