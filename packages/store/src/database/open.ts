import type { Store } from './database.ts';

export interface StoreOptions {
  databaseUrl?: string;
  databaseConnections?: number;
  dataDir: string;
}

/** Postgres, or without a URL, PGlite in the data folder. Only the driver in use is loaded. */
export async function openStore({ databaseUrl, databaseConnections, dataDir }: StoreOptions): Promise<Store> {
  if (databaseUrl) return (await import('./postgres.ts')).openPostgres(databaseUrl, databaseConnections);
  return (await import('./embedded.ts')).openEmbedded(dataDir);
}
