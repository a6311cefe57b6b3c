import { sql } from 'drizzle-orm';
import type { Database } from './database.ts';

/**
 * Ends the sessions of a frozen podpath process that others are waiting for. Postgres does so itself for an idle
 * transaction, but a process that froze between preparing a statement and running it still counts as active.
 */
export async function endFrozenSessions(db: Database): Promise<void> {
  await db.execute(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where application_name = 'podpath' and pg_has_role(usesysid, 'usage') and datname = current_database()
      and state = 'active' and wait_event = 'ClientRead' and query_start < now() - interval '10 seconds'
      and pid in (select unnest(pg_blocking_pids(pid)) from pg_stat_activity where wait_event_type = 'Lock')`);
}
