import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { drizzle } from 'drizzle-orm/pglite';
import { migrate } from 'drizzle-orm/pglite/migrator';
import type { Store } from './database.ts';
import { lockFolder } from './folder-lock.ts';
import { migrationsFolder } from './migrations.ts';

/** PGlite has no background workers, so nothing else vacuums it or takes checkpoints. */
const UPKEEP_INTERVAL_MS = 10 * 60_000;

export function storeOn(client: PGlite): Store {
  const db = drizzle(client);
  return { db, migrate: () => migrate(db, { migrationsFolder: migrationsFolder() }), close: () => client.close() };
}

/** Made under another name, so that a first start that is cut short leaves no half-made database. */
async function createDatabase(path: string): Promise<void> {
  const draft = `${path}.new`;
  rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  renameSync(draft, path);
}

export async function openEmbedded(dataDir: string): Promise<Store> {
  const folder = resolve(dataDir);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new Error(`PODPATH_DATA_DIR should be a folder that podpath can write to (${(error as Error).message})`);
  }
  const unlock = await lockFolder(folder);
  const path = join(folder, 'database');
  if (!existsSync(path)) await createDatabase(path);
  const client = await PGlite.create(path);
  const upkeep = setInterval(async () => {
    await Promise.allSettled([client.exec('vacuum analyze'), client.exec('checkpoint')]);
  }, UPKEEP_INTERVAL_MS).unref();
  return {
    ...storeOn(client),
    async close() {
      clearInterval(upkeep);
      await client.close();
      unlock();
    },
  };
}
