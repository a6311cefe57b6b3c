// A large capture's lists of hashes do not fit in one body, so each node's list is sent ahead as a chunk.
import { manifestSchema } from '@podpath/snapshot/schema';
import { type CaptureReport, MANIFEST_FACT, type Manifest } from '@podpath/snapshot/wire';
import { type Cluster, describeChunks, type OrgContext, readChunkTexts } from '@podpath/store';
import { MAX_MANIFEST_BYTES } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';

/** Nodes name mostly the same chunks, so their hashes become the same strings. */
function parseManifest(json: string, hashes: Map<string, string>): Manifest {
  const { data: manifest } = manifestSchema.safeParse(JSON.parse(json)[0]);
  if (!manifest) throw new Problem('invalid-report', `A chunk of ${MANIFEST_FACT} must hold one node's facts.`);
  const shared = (hash: string): string => hashes.get(hash) ?? hashes.set(hash, hash).get(hash) ?? hash;
  return Object.fromEntries(
    Object.entries(manifest).map(([fact, ref]) => [fact, Array.isArray(ref) ? ref.map(shared) : ref]),
  );
}

/** The manifests that a capture's nodes name, by hash. The chunks that came with the capture must be stored first. */
export async function readManifests(
  ctx: OrgContext,
  cluster: Cluster,
  { nodes }: CaptureReport,
): Promise<Map<string, Manifest>> {
  const named = nodes.flatMap(({ manifest }) => manifest ?? []);
  const index = await describeChunks(ctx, cluster, [...new Set(named)]);
  const missing = [...new Set(named.filter((hash) => index.get(hash)?.fact !== MANIFEST_FACT))];
  if (missing.length > 0) throw new Problem('chunks-missing', 'Send the report again with these chunks.', { missing });
  if (named.reduce((sum, hash) => sum + (index.get(hash)?.bytes ?? 0), 0) > MAX_MANIFEST_BYTES) {
    const limit = `${MAX_MANIFEST_BYTES / 1e6} MB of chunk hashes in one capture`;
    throw new Problem('body-too-large', `The limit is ${limit}, which is about 1,400 nodes with 5,000 services.`);
  }
  const [manifests, hashes] = [new Map<string, Manifest>(), new Map<string, string>()];
  const wanted = [...index].map(([hash, { bytes }]) => ({ hash, bytes }));
  for await (const [{ hash }, json] of readChunkTexts(ctx, cluster, wanted))
    manifests.set(hash, parseManifest(json, hashes));
  return manifests;
}
