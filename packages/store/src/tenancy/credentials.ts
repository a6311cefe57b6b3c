// The one place that looks across organisations: it finds which one a secret belongs to.
import { and, eq, isNull, sql } from 'drizzle-orm';
import { Batcher, LOOKUP_GAP_MS } from '../database/batcher.ts';
import { type Database, perDatabase } from '../database/database.ts';
import { actorOf } from '../people/sessions.ts';
import { type Actor, apiKeys, clusters, clusterTokens, sessions } from '../schema/index.ts';
import type { Cluster } from './clusters.ts';
import type { ApiKey } from './keys.ts';

/** Last use is kept to the minute, so that a busy credential costs no more writes than an idle one. */
const LAST_USE_PRECISION_MS = 60_000;

/** A key, or a person who has signed in. Routes treat the two alike. */
export interface Principal extends Omit<ApiKey, 'orgId' | 'hash' | 'fromSettings' | 'revokedAt'> {
  actor: Actor;
}

export type Credential = { orgId: string; id: string; expiresAt: number | null } & (
  | { type: 'key' | 'session'; principal: Principal }
  | { type: 'token'; cluster: Cluster }
);

async function noteUse(
  db: Database,
  table: typeof apiKeys | typeof sessions | typeof clusterTokens,
  { id, lastUsedAt, expiresAt }: Pick<ApiKey, 'id' | 'lastUsedAt' | 'expiresAt'>,
  now: number,
): Promise<void> {
  const expired = expiresAt !== null && expiresAt <= now;
  if (expired || now - (lastUsedAt ?? 0) < LAST_USE_PRECISION_MS) return;
  await db.update(table).set({ lastUsedAt: now }).where(eq(table.id, id));
}

const keyQuery = perDatabase((db) =>
  db
    .select()
    .from(apiKeys)
    .where(and(eq(apiKeys.hash, sql.placeholder('hash')), isNull(apiKeys.revokedAt)))
    .prepare('find_key'),
);

const sessionQuery = perDatabase((db) =>
  db
    .select()
    .from(sessions)
    .where(eq(sessions.hash, sql.placeholder('hash')))
    .prepare('find_session'),
);

const tokenFinder = perDatabase((db) => {
  const query = db
    .select({ token: clusterTokens, cluster: clusters })
    .from(clusterTokens)
    .innerJoin(clusters, eq(clusters.id, clusterTokens.clusterId))
    .where(sql`${clusterTokens.hash} = any(${sql.placeholder('hashes')}::text[])`)
    .prepare('find_tokens');
  return new Batcher(LOOKUP_GAP_MS, async (hashes: string[]) => {
    const rows = await query.execute({ hashes });
    return hashes.map((hash) => rows.find(({ token }) => token.hash === hash));
  });
});

/** The key, session or token with this hash, even if it has expired. Tokens come last: their hashes are callers' choice. */
export async function findCredential(db: Database, hash: string, now: number): Promise<Credential | undefined> {
  const [key] = await keyQuery(db).execute({ hash });
  if (key) {
    await noteUse(db, apiKeys, key, now);
    const { id, name, orgId, expiresAt } = key;
    return { type: 'key', id, orgId, expiresAt, principal: { ...key, actor: { type: 'key', id, name } } };
  }
  const [session] = await sessionQuery(db).execute({ hash });
  if (session) {
    await noteUse(db, sessions, session, now);
    const { id, orgId, expiresAt } = session;
    return { type: 'session', id, orgId, expiresAt, principal: { ...session, hint: null, actor: actorOf(session) } };
  }
  return findToken(db, hash, now);
}

/** For a hash that has been found to be a token's before, which spares the two other queries. */
export async function findToken(db: Database, hash: string, now: number): Promise<Credential | undefined> {
  const row = await tokenFinder(db).add(hash);
  if (!row) return undefined;
  const { token, cluster } = row;
  await noteUse(db, clusterTokens, token, now);
  return { type: 'token', cluster, id: token.id, orgId: cluster.orgId, expiresAt: token.expiresAt };
}
