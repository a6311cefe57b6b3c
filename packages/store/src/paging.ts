import { type Column, desc, type SQL, sql } from 'drizzle-orm';
import { sqlTime } from './database/sql.ts';

/** The sort key of a page's last row: a name, or a time and an id. */
export interface Cursor {
  at?: number;
  key: string;
}

export interface PageRequest {
  limit: number;
  cursor?: Cursor;
}

export interface Page<Row> {
  rows: Row[];
  next?: Cursor;
}

/** The clauses of a list by time, newest first. */
export function newestFirst(time: Column, id: Column, { cursor }: PageRequest): { after?: SQL; order: SQL[] } {
  const order = [desc(time), desc(id)];
  if (!cursor) return { order };
  const at = sqlTime(cursor.at ?? 0);
  return { order, after: sql`${time} <= ${at} and (${time} < ${at} or ${id}::text collate "C" < ${cursor.key})` };
}

/** Select `limit + 1` rows: the extra one shows that there is a next page. */
export function toPage<Row>(rows: Row[], { limit }: PageRequest, cursorOf: (row: Row) => Cursor): Page<Row> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { rows: rows.slice(0, limit), next: last && cursorOf(last) };
}

const LARGEST_PAGE = 1000;

export async function everyRow<Row>(read: (page: PageRequest) => Promise<Page<Row>>, cursor?: Cursor): Promise<Row[]> {
  const { rows, next } = await read({ limit: LARGEST_PAGE, cursor });
  return next ? [...rows, ...(await everyRow(read, next))] : rows;
}
