import { openStore } from '@podpath/store';
import { sql } from 'drizzle-orm';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/requirements.ts';
import { NEEDS_POSTGRES } from '../support/service.ts';

describeWith({ programs: [...NEEDS_POSTGRES.programs, 'pgbouncer'] }, 'named statements', () => {
  const servers = {};
  beforeAll(async () => {
    servers.postgres = await startPostgres();
    servers.pooler = await startPgBouncer(servers.postgres);
  });
  afterAll(async () => {
    await servers.pooler?.close();
    await servers.postgres?.close();
  });

  async function areUsedAt(databaseUrl) {
    const { db, close } = await openStore({ databaseUrl, dataDir: '' });
    const countIn = async (tx) =>
      (await tx.execute(sql`select from pg_prepared_statements where name <> ${''}`)).length;
    const counts = [];
    for (let round = 0; round < 5; round++)
      counts.push(...(await Promise.all(Array.from({ length: 10 }, () => db.transaction(countIn)))));
    await close();
    return counts.some((count) => count > 0);
  }

  it('are used on a direct connection', async () => {
    expect(await areUsedAt(servers.postgres.url)).toBe(true);
  });

  it('are not used behind PgBouncer', async () => {
    expect(await areUsedAt(servers.pooler.url)).toBe(false);
  });

  it('are not used if the URL says so', async () => {
    expect(await areUsedAt(`${servers.postgres.url}?prepare=false`)).toBe(false);
  });
});
