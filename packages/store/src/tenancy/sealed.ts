// The stored secrets of all organisations, for moving them to a new encryption key.
import { and, eq } from 'drizzle-orm';
import type { Database } from '../database/database.ts';
import { channels, providers } from '../schema/index.ts';

const TABLES = { channel: channels, provider: providers };

export interface SealedSecret {
  of: keyof typeof TABLES;
  id: string;
  orgId: string;
  sealed: string;
}

export async function allSealedSecrets(db: Database): Promise<SealedSecret[]> {
  const secrets: SealedSecret[][] = [];
  for (const of of ['channel', 'provider'] as const) {
    const { id, orgId, sealed } = TABLES[of];
    secrets.push((await db.select({ id, orgId, sealed }).from(TABLES[of])).map((row) => ({ ...row, of })));
  }
  return secrets.flat();
}

/** Stores the same secret under another key, unless it has been changed meanwhile. */
export async function resealSecret(db: Database, old: SealedSecret, sealed: string): Promise<void> {
  const table = TABLES[old.of];
  await db
    .update(table)
    .set({ sealed })
    .where(and(eq(table.id, old.id), eq(table.sealed, old.sealed)));
}
