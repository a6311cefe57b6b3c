import { createRuntime, dataFolderKey, type Settings } from '@podpath/runtime';
import { type Database, driverError, ensureFirstOrg, openStore, StateLoader } from '@podpath/store';
import type { WorkerServices } from '@podpath/workers';

export interface OpenService extends WorkerServices {
  close(): Promise<void>;
}

function unusableDatabase(settings: Settings, error: unknown): Error {
  const { message, code } = driverError(error) as NodeJS.ErrnoException;
  const advice = settings.databaseUrl
    ? 'DATABASE_URL should name a Postgres database that podpath can reach and migrate'
    : 'PODPATH_DATA_DIR should hold a database that podpath can migrate';
  return new Error(`${advice} (${message || code})`);
}

/** Opens the database and brings it up to date. */
export async function openService(settings: Settings): Promise<OpenService> {
  const store = await openStore(settings);
  try {
    await store.migrate();
  } catch (error) {
    await store.close();
    throw unusableDatabase(settings, error);
  }
  const ownKeys = settings.databaseUrl ? [] : [dataFolderKey(settings.dataDir)];
  const runtime = createRuntime({ ...settings, encryptionKeys: [...settings.encryptionKeys, ...ownKeys] });
  return { ...runtime, db: store.db, states: new StateLoader(settings), close: store.close };
}

/** The key is printed as soon as it exists, so that a start which then fails does not lose it. */
export async function setUpFirstOrg(service: { db: Database; now: () => number; settings: Settings }): Promise<void> {
  const { newKey } = await ensureFirstOrg(service, service.settings.adminKey);
  if (newKey) console.log(`Admin key (shown only this once): ${newKey}\n`);
}
