import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { type ExecProtocolOptions, PGlite } from '@electric-sql/pglite';
import { drizzle } from 'drizzle-orm/pglite';
import { migrate } from 'drizzle-orm/pglite/migrator';
import type { Store } from './database.ts';
import { lockFolder } from './folder-lock.ts';
import { migrationsFolder } from './migrations.ts';

/** PGlite has no background workers, so nothing else vacuums it or takes checkpoints. */
const UPKEEP_INTERVAL_MS = 10 * 60_000;

/** The build puts it beside the bundle. Making one takes seconds, and twice the memory that the service needs after. */
const EMPTY_DATABASE = fileURLToPath(new URL('empty-database.tar.gz', import.meta.url));

/** WebAssembly never gives memory back, and the system caches the same files anyway. */
const START_PARAMETERS = [...PGlite.defaultStartParams, '-c', 'shared_buffers=32MB'];

const LONGEST_TURN_MS = 5;

/** PGlite answers without ever waiting, so a queue of statements would keep the process from its sockets and timers. */
class YieldingPGlite extends PGlite {
  #turnStartedAt = 0;

  override async execProtocolStream(
    message: Uint8Array,
    options?: ExecProtocolOptions,
  ): ReturnType<PGlite['execProtocolStream']> {
    if (performance.now() - this.#turnStartedAt > LONGEST_TURN_MS) {
      await yieldToOthers();
      this.#turnStartedAt = performance.now();
    }
    return super.execProtocolStream(message, options);
  }
}

export function storeOn(client: PGlite): Store {
  const db = drizzle(client);
  return { db, migrate: () => migrate(db, { migrationsFolder: migrationsFolder() }), close: () => client.close() };
}

/** Made under another name, so that a first start that is cut short leaves no half-made database. */
async function createDatabase(path: string): Promise<void> {
  const draft = `${path}.new`;
  rmSync(draft, { recursive: true, force: true });
  const loadDataDir = existsSync(EMPTY_DATABASE) ? new Blob([readFileSync(EMPTY_DATABASE)]) : undefined;
  await (await PGlite.create(draft, { loadDataDir, startParams: START_PARAMETERS })).close();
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
  const client = new YieldingPGlite(path, { startParams: START_PARAMETERS });
  await client.waitReady;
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
