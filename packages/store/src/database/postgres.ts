// Behind a pooler, nothing here outlives a transaction: no named statements, SET or session locks.
import { sql } from 'drizzle-orm';
import { drizzle, type PostgresJsDatabase } from 'drizzle-orm/postgres-js';
import { migrate } from 'drizzle-orm/postgres-js/migrator';
import postgres from 'postgres';
import type { Store } from './database.ts';
import { migrationsFolder } from './migrations.ts';
import { withNamedStatements } from './prepared-statements.ts';

/** A frozen process must not keep its locks: Postgres ends a transaction that has been idle for this long. */
const FREE_LOCKS_WHEN_FROZEN = sql`set local idle_in_transaction_session_timeout = '10s'`;

const MIGRATION_LOCK = sql`select pg_advisory_xact_lock(hashtext('podpath migrations'))`;

function connect(url: string, options: postgres.Options<Record<string, never>>): postgres.Sql {
  try {
    return postgres(url, {
      connect_timeout: 5,
      idle_timeout: 60,
      // The default grows to 20 s, which would outlast a restart of Postgres.
      backoff: (retries) => Math.min(retries / 10, 1),
      onnotice: () => {},
      connection: { application_name: 'podpath' },
      ...options,
    });
  } catch {
    // The driver's error would quote the URL, password included.
    throw new Error('DATABASE_URL should be a postgres:// URL, with special characters percent-encoded');
  }
}

/** On a connection of its own, since neither a migration nor the wait for another's has a time limit. */
async function migrateOnce(url: string): Promise<void> {
  const client = connect(url, { max: 1, prepare: false });
  try {
    await drizzle(client).transaction(async (tx) => {
      await tx.execute(MIGRATION_LOCK);
      await migrate(tx as PostgresJsDatabase, { migrationsFolder: migrationsFolder() });
    });
  } finally {
    await client.end({ timeout: 1 });
  }
}

export function openPostgres(url: string, connections = 10): Store {
  const client = connect(url, { max: connections, queue_timeout: 10, query_timeout: 60 });
  const db = drizzle(withNamedStatements(client));
  const begin = db.transaction.bind(db);
  db.transaction = (work, config) =>
    begin(async (tx) => {
      // Together, so that the setting shares a round trip with the first statement.
      const [, result] = await Promise.all([tx.execute(FREE_LOCKS_WHEN_FROZEN).execute(), work(tx)]);
      return result;
    }, config);
  return { db, migrate: () => migrateOnce(url), close: () => client.end({ timeout: 5 }) };
}
