import { type Column, type SQL, sql } from 'drizzle-orm';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** Keeps a statement well under the protocol's 65,535 parameters, and under PGlite's half of that. */
const ROWS_PER_STATEMENT = 1000;

export function isUuid(text: string): boolean {
  return UUID.test(text);
}

/** Matches a uuid column against a caller's text. What is no uuid matches nothing, where Postgres would fail. */
export function hasId(column: Column, id: string): SQL {
  return isUuid(id) ? sql`${column} = ${id}` : sql`false`;
}

/** `column in (…)` for text, as one parameter however long the list is. */
export function isAnyOf(column: Column, values: readonly string[]): SQL {
  return sql`${column} = any(${sql.param(values)}::text[])`;
}

/** A time for use in raw SQL. */
export function sqlTime(time: number): SQL {
  return sql`${new Date(time).toISOString()}::timestamptz`;
}

/** In an upsert, the value that the insert proposed. */
export function proposed(column: Column): SQL {
  return sql`excluded.${sql.identifier(column.name)}`;
}

export function* inBatches<Row>(rows: readonly Row[], size = ROWS_PER_STATEMENT): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += size) yield rows.slice(start, start + size);
}

/** The row of a statement that always returns one. */
export function onlyRow<Row>([row]: Row[]): Row {
  if (row === undefined) throw new Error('the statement returned no row');
  return row;
}
