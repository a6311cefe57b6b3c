import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { DESCRIBED_FACTS, describedEntries } from '@podpath/engine';
import { ChunkError, parseChunk } from '@podpath/snapshot/schema';
import { chunkHash, type Manifest, type WireChunk } from '@podpath/snapshot/wire';
import {
  type Cluster,
  claimChunks,
  hashesIn,
  missingChunks,
  type NewChunk,
  type OrgContext,
  storeChunks,
} from '@podpath/store';
import { checkShape } from '../http/json.ts';
import { REPORT_LIMITS } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import type { ChunkRequests } from './chunk-requests.ts';
import { bytesOfHistory, type StorageMeter } from './storage-meter.ts';

const LONGEST_TURN_MS = 20;

async function validateChunks(chunks: Iterable<[hash: string, WireChunk]>): Promise<Map<string, NewChunk>> {
  const valid = new Map<string, NewChunk>();
  let turnStartedAt = performance.now();
  for (const [hash, chunk] of chunks) {
    checkShape(chunk.json, REPORT_LIMITS.values);
    try {
      const hasWords = describedEntries(chunk.fact, parseChunk(chunk)).length > 0;
      // A later release may find words for a fact that this one has none for.
      valid.set(hash, { ...chunk, described: DESCRIBED_FACTS.includes(chunk.fact) ? hasWords : undefined });
    } catch (error) {
      throw error instanceof ChunkError ? new Problem('invalid-report', error.message) : error;
    }
    if (performance.now() - turnStartedAt < LONGEST_TURN_MS) continue;
    await yieldToOthers();
    turnStartedAt = performance.now();
  }
  return valid;
}

/** Validates the chunks that are new, and returns the step that stores them. Until then, no data has been added. */
export async function checkChunks(
  ctx: OrgContext,
  cluster: Cluster,
  sent: WireChunk[],
  manifests: Manifest[],
  requests: ChunkRequests,
  meter: StorageMeter,
): Promise<() => Promise<void>> {
  await meter.check(ctx);
  const byHash = new Map(sent.map((chunk) => [chunkHash(chunk), chunk]));
  const named = new Set(byHash.keys());
  for (const manifest of manifests) for (const hash of hashesIn(manifest)) named.add(hash);
  const index = await claimChunks(ctx, cluster, [...named]);
  const fresh = await validateChunks([...byHash].filter(([hash]) => !index.has(hash)));
  for (const [hash, { fact, json }] of fresh) index.set(hash, { fact, bytes: json.length });
  const missing = missingChunks(manifests, index);
  return async () => {
    // Kept even when others are missing, so that the reporter need send only those.
    const bytes = await storeChunks(ctx, cluster, fresh);
    await meter.add(ctx, cluster, bytes + (missing.length > 0 ? 0 : bytesOfHistory(manifests)));
    requests.stored(cluster.id, byHash.keys());
    if (missing.length > 0)
      throw new Problem('chunks-missing', 'Send the report again with these chunks.', { missing });
  };
}
