// The baseline: Hono with one Drizzle insert a request, on the driver that podpath uses. It does not read the body.
import { bigserial, pgTable, text } from 'drizzle-orm/pg-core';
import { drizzle } from 'drizzle-orm/postgres-js';
import { Hono } from 'hono';
import postgres from 'postgres';

const hits = pgTable('hits', { id: bigserial('id', { mode: 'number' }).primaryKey(), path: text('path') });
const db = drizzle(postgres(process.env.DATABASE_URL ?? ''));

export const app = new Hono().post('/v1/reports', async (http) => {
  await db.insert(hits).values({ path: http.req.path });
  return http.json({ nextReportSeconds: 25 });
});
