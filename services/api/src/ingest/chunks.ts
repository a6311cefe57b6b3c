import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { ChunkError, parseChunk } from '@podpath/snapshot/schema';
import { chunkHash, type Manifest, type WireChunk } from '@podpath/snapshot/wire';
import { type Cluster, claimChunks, hashesIn, missingChunks, type OrgContext, storeChunks } from '@podpath/store';
import { checkShape } from '../http/json.ts';
import { REPORT_LIMITS } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import type { ChunkRequests } from './chunk-requests.ts';

const LONGEST_TURN_MS = 20;

async function validateChunks(chunks: Iterable<WireChunk>): Promise<void> {
  let turnStartedAt = performance.now();
  for (const chunk of chunks) {
    checkShape(chunk.json, REPORT_LIMITS.values);
    try {
      parseChunk(chunk);
    } catch (error) {
      throw error instanceof ChunkError ? new Problem('invalid-report', error.message) : error;
    }
    if (performance.now() - turnStartedAt < LONGEST_TURN_MS) continue;
    await yieldToOthers();
    turnStartedAt = performance.now();
  }
}

/** Validates the chunks that are new, and returns the step that stores them. Until then, no data has been added. */
export async function checkChunks(
  ctx: OrgContext,
  cluster: Cluster,
  sent: WireChunk[],
  manifests: Manifest[],
  requests: ChunkRequests,
): Promise<() => Promise<void>> {
  const byHash = new Map(sent.map((chunk) => [chunkHash(chunk), chunk]));
  const index = await claimChunks(ctx, cluster, [...new Set([...byHash.keys(), ...manifests.flatMap(hashesIn)])]);
  const fresh = new Map([...byHash].filter(([hash]) => !index.has(hash)));
  await validateChunks(fresh.values());
  for (const [hash, { fact, json }] of fresh) index.set(hash, { fact, bytes: json.length });
  const missing = missingChunks(manifests, index);
  return async () => {
    // Kept even when others are missing, so that the reporter need send only those.
    await storeChunks(ctx, cluster, fresh);
    requests.stored(cluster.id, byHash.keys());
    if (missing.length > 0)
      throw new Problem('chunks-missing', 'Send the report again with these chunks.', { missing });
  };
}
