import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { type OrgContext, systemContext } from '../context.ts';
import type { Store } from '../database/database.ts';
import { storeOn } from '../database/embedded.ts';
import { migrationsFolder } from '../database/migrations.ts';
import { createOrg } from '../tenancy/orgs.ts';

/** Making a database takes seconds, and loading an empty one a fraction of that. Installing PGlite clears the copy. */
async function emptyDatabase(): Promise<Blob> {
  const path = join(migrationsFolder(), '../node_modules/@electric-sql/pglite/.cache/empty.tar');
  if (!existsSync(path)) {
    const client = await PGlite.create();
    const dump = await client.dumpDataDir('none');
    await client.close();
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, Buffer.from(await dump.arrayBuffer()));
    renameSync(`${path}.${process.pid}`, path);
  }
  return new Blob([readFileSync(path)]);
}

/** A migrated store in memory. Open one for a test file, and give each test an organisation of its own. */
export async function openTestStore(): Promise<Store> {
  const store = storeOn(await PGlite.create({ loadDataDir: await emptyDatabase() }));
  await store.migrate();
  return store;
}

export async function createTestOrg({ db }: Store, now: () => number = Date.now): Promise<OrgContext> {
  const { org } = await createOrg({ db, now }, 'test');
  return systemContext({ db, now }, org.id);
}
