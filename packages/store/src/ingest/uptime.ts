// Silence counts only while some API process is taking reports. Otherwise our own outage would page every customer.
import { and, gte, lte, min, sql } from 'drizzle-orm';
import type { Database } from '../database/database.ts';
import { sqlTime } from '../database/sql.ts';
import { ingestSpans } from '../schema/index.ts';

/** Says that ingest is up now, and will count as up for `validMs` unless this is said again. */
export async function recordIngestUp(db: Database, now: number, validMs: number): Promise<void> {
  const extended = await db
    .update(ingestSpans)
    .set({ upUntil: sql`greatest(${ingestSpans.upUntil}, ${sqlTime(now + validMs)})` })
    .where(gte(ingestSpans.upUntil, now))
    .returning();
  if (extended.length > 0) return;
  await db
    .insert(ingestSpans)
    .values({ upSince: now, upUntil: now + validMs })
    .onConflictDoNothing();
}

/** If ingest was down at that time, no silence before it counts. */
export async function ingestUpSince(db: Database, at: number): Promise<number> {
  const [span] = await db
    .select({ since: min(ingestSpans.upSince) })
    .from(ingestSpans)
    .where(and(lte(ingestSpans.upSince, at), gte(ingestSpans.upUntil, at)));
  return span?.since ?? at;
}
