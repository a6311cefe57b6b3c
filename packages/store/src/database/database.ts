import { sql } from 'drizzle-orm';
import type { PgDatabase, PgQueryResultHKT } from 'drizzle-orm/pg-core';

/** The pool, or a transaction. PGlite has one connection, so inside a transaction use only that transaction. */
export type Database = PgDatabase<PgQueryResultHKT>;

export interface Store {
  db: Database;
  /** Applies what is missing. Any number of processes may call it at once. */
  migrate(): Promise<void>;
  close(): Promise<void>;
}

/** For a statement on a busy path, which would cost more to build each time than to run. */
export function perDatabase<Made>(make: (db: Database) => Made): (db: Database) => Made {
  const made = new WeakMap<Database, Made>();
  return (db) => {
    const result = made.get(db) ?? make(db);
    made.set(db, result);
    return result;
  };
}

export function isReachable(db: Database): Promise<boolean> {
  return db.execute(sql`select 1`).then(
    () => true,
    () => false,
  );
}
