import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Manifest, WireChunk } from '@podpath/snapshot/wire';
import { and, eq, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { inBatches, isAnyOf } from '../database/sql.ts';
import { Refusal } from '../refusal.ts';
import { BYTES_OF_A_ROW } from '../retention/storage.ts';
import { giveWay } from '../right-of-way.ts';
import { chunks } from '../schema/index.ts';
import type { FactChanges } from '../state/manifests.ts';
import type { Cluster } from '../tenancy/clusters.ts';

export const USE_PRECISION_MS = 3_600_000;
const DESCRIBED_AT_ONCE = 5000;
const BYTES_READ_AT_ONCE = 2_000_000;

/** A worker holds a fact whole. The iptables rules of 10,000 services are a quarter of this. */
export const MAX_FACT_BYTES = 64 * 1024 * 1024;

/** What is known of a chunk without reading it, by hash. */
export type ChunkIndex = Map<string, { fact: string; bytes: number; described?: boolean | null }>;

export function hashesIn(manifest: Manifest): string[] {
  // `flatMap` would copy the thousand hashes of a large node one by one, at twenty times the cost.
  return ([] as string[]).concat(...Object.values(manifest).filter((ref) => Array.isArray(ref)));
}

/** Finds which of these chunks the cluster has, and marks them as used, so that retention leaves them alone. */
export async function claimChunks(ctx: OrgContext, cluster: Cluster, hashes: string[]): Promise<ChunkIndex> {
  if (hashes.length === 0) return new Map();
  const among = (list: string[]) => and(eq(chunks.clusterId, cluster.id), isAnyOf(chunks.hash, list));
  const rows = await ctx.db
    .select({
      hash: chunks.hash,
      fact: chunks.fact,
      bytes: sql<number>`octet_length(${chunks.json})`,
      usedAt: chunks.usedAt,
    })
    .from(chunks)
    .where(among(hashes));
  const index: ChunkIndex = new Map(rows.map((row) => [row.hash, row]));
  const aged = rows.filter(({ usedAt }) => usedAt < ctx.now() - USE_PRECISION_MS).map(({ hash }) => hash);
  if (aged.length === 0) return index;
  const kept = await ctx.db
    .update(chunks)
    .set({ usedAt: ctx.now() })
    .where(among(aged))
    .returning({ hash: chunks.hash });
  const survivors = new Set(kept.map(({ hash }) => hash));
  for (const hash of aged) if (!survivors.has(hash)) index.delete(hash);
  return index;
}

/** For rows that repeat earlier ones. Retention relies on a chunk's use being as recent as any row that names it. */
export async function reclaimChunks(tx: OrgContext, cluster: Cluster, changes: readonly FactChanges[]): Promise<void> {
  const hashes = changes.flatMap((facts) => [...facts.values()].flatMap((ref) => (Array.isArray(ref) ? ref : [])));
  await claimChunks(tx, cluster, [...new Set(hashes)]);
}

export type NewChunk = WireChunk & Pick<typeof chunks.$inferInsert, 'described'>;

/**
 * Returns the bytes that they take. The hashes must be the service's own. Rows go in by hash, so that nodes sending the
 * same chunks cannot deadlock.
 */
export async function storeChunks(ctx: OrgContext, cluster: Cluster, byHash: Map<string, NewChunk>): Promise<number> {
  const rows = [...byHash]
    .map(([hash, { fact, json, described }]) => ({
      clusterId: cluster.id,
      hash,
      fact,
      json,
      described,
      usedAt: ctx.now(),
    }))
    .sort((a, b) => (a.hash < b.hash ? -1 : 1));
  let stored = 0;
  for (const batch of inBatches(rows)) {
    const added = await ctx.db
      .insert(chunks)
      .values(batch)
      .onConflictDoNothing()
      .returning({ bytes: sql<number>`pg_column_size(${chunks.json})` });
    for (const { bytes } of added) stored += bytes + BYTES_OF_A_ROW;
  }
  return stored;
}

function checkFact(fact: string, hashes: string[], index: ChunkIndex, missing: Set<string>): void {
  if (new Set(hashes).size < hashes.length) throw new Refusal('invalid-report', `${fact} names a chunk twice.`);
  let bytes = 0;
  for (const hash of hashes) {
    const chunk = index.get(hash);
    if (!chunk) missing.add(hash);
    else if (chunk.fact !== fact) throw new Refusal('invalid-report', `${fact} names a chunk of ${chunk.fact}.`);
    bytes += chunk?.bytes ?? 0;
  }
  if (bytes > MAX_FACT_BYTES)
    throw new Refusal('invalid-report', `${fact} is over the limit of ${MAX_FACT_BYTES} bytes.`);
}

/** The hashes that the index lacks. Refuses a manifest that misuses the chunks that it has. */
export function missingChunks(manifests: Manifest[], index: ChunkIndex): string[] {
  const missing = new Set<string>();
  for (const manifest of manifests) {
    for (const [fact, ref] of Object.entries(manifest)) if (Array.isArray(ref)) checkFact(fact, ref, index, missing);
  }
  return [...missing];
}

/** Those of these chunks that the cluster has. Postgres knows a text's length without reading it. */
export async function describeChunks(ctx: OrgContext, cluster: Cluster, hashes: string[]): Promise<ChunkIndex> {
  const index: ChunkIndex = new Map();
  for (const batch of inBatches(hashes, DESCRIBED_AT_ONCE)) {
    const rows = await ctx.db
      .select({
        hash: chunks.hash,
        fact: chunks.fact,
        bytes: sql<number>`octet_length(${chunks.json})`,
        described: chunks.described,
      })
      .from(chunks)
      .where(and(eq(chunks.clusterId, cluster.id), isAnyOf(chunks.hash, batch)));
    for (const row of rows) index.set(row.hash, row);
  }
  return index;
}

function* inBatchesOfBytes<Sized extends { bytes: number }>(all: readonly Sized[]): Generator<Sized[]> {
  let batch: Sized[] = [];
  let bytes = 0;
  for (const one of all) {
    batch.push(one);
    bytes += one.bytes;
    if (bytes < BYTES_READ_AT_ONCE) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Each chunk's text. Few are in memory at once, and other work gets its turn between batches. */
export async function* readChunkTexts<Wanted extends { hash: string; bytes: number }>(
  ctx: OrgContext,
  cluster: Cluster,
  wanted: readonly Wanted[],
): AsyncGenerator<[Wanted, string]> {
  let isFirst = true;
  for (const batch of inBatchesOfBytes(wanted)) {
    if (!isFirst) await giveWay(cluster.id);
    isFirst = false;
    const byHash = new Map(batch.map((one) => [one.hash, one]));
    const rows = await ctx.db
      .select({ hash: chunks.hash, json: chunks.json })
      .from(chunks)
      .where(and(eq(chunks.clusterId, cluster.id), isAnyOf(chunks.hash, [...byHash.keys()])));
    for (const { hash, json } of rows) yield [byHash.get(hash) as Wanted, json];
    // The embedded database answers without leaving the event loop's turn.
    await yieldToOthers();
  }
}

/** Each chunk's entries, by hash. */
export async function readChunks(ctx: OrgContext, cluster: Cluster, hashes: string[]): Promise<Map<string, unknown[]>> {
  const entries = new Map<string, unknown[]>();
  for (const batch of inBatches(hashes)) {
    const rows = await ctx.db
      .select({ hash: chunks.hash, json: chunks.json })
      .from(chunks)
      .where(and(eq(chunks.clusterId, cluster.id), isAnyOf(chunks.hash, batch)));
    for (const { hash, json } of rows) entries.set(hash, JSON.parse(json));
  }
  return entries;
}
