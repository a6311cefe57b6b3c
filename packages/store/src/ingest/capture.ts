// A capture is the whole cluster from its time until the next moment that history already knows.
import { type Gauges, type Manifest, manifestDigest } from '@podpath/snapshot/wire';
import { eq } from 'drizzle-orm';
import { inTransaction, type OrgContext } from '../context.ts';
import { inBatches } from '../database/sql.ts';
import { raiseRevision } from '../evaluation/revisions.ts';
import { Refusal } from '../refusal.ts';
import { captures, lastSeen, sources } from '../schema/index.ts';
import {
  type Moment,
  manifestsAt,
  momentsAt,
  type NewMoment,
  nextWholeMoment,
  retainedSince,
  writeFacts,
  writeMoments,
} from '../state/history.ts';
import {
  applyChanges,
  diffManifests,
  emptyManifest,
  SOURCES_PER_BATCH,
  type SourceManifest,
} from '../state/manifests.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { reclaimChunks } from './chunks.ts';
import { lockAllSources } from './locks.ts';

export interface Capture {
  at: number;
  /** By source. Their chunks are already stored. */
  sources: Map<string, { manifest: Manifest; gauges?: Gauges }>;
}

/** The whole cluster at one moment, as history has it. */
interface Scene {
  at: number;
  moments: Map<string, Moment>;
  manifests: Map<string, SourceManifest>;
}

async function sceneAt(tx: OrgContext, cluster: Cluster, at: number, alsoSources: Iterable<string>): Promise<Scene> {
  const moments = await momentsAt(tx, cluster, at);
  const names = [...new Set([...moments.keys(), ...alsoSources])];
  return { at, moments, manifests: await manifestsAt(tx, cluster, names, at) };
}

function ended(source: string, at: number): NewMoment {
  return { source, at, presence: 'ended', whole: true };
}

/** Writes the rows that turn the scene into the capture. */
async function overwrite(tx: OrgContext, cluster: Cluster, { at, manifests }: Scene, capture: Capture): Promise<void> {
  const facts = [...manifests].map(([source, { manifest }]) => ({
    source,
    at,
    changes: diffManifests(manifest, capture.sources.get(source)?.manifest ?? {}),
  }));
  const moments = [...manifests.keys()].map((source): NewMoment => {
    const captured = capture.sources.get(source);
    return captured ? { source, at, presence: 'captured', whole: true, gauges: captured.gauges } : ended(source, at);
  });
  await writeFacts(tx, cluster, facts);
  await writeMoments(tx, cluster, moments);
}

/** Writes the rows that turn the capture back into what was known to follow it. */
async function restore(
  tx: OrgContext,
  cluster: Cluster,
  { at, manifests, moments }: Scene,
  capture: Capture,
): Promise<void> {
  const facts = [...manifests].map(([source, { manifest }]) => ({
    source,
    at,
    changes: diffManifests(capture.sources.get(source)?.manifest ?? {}, manifest),
  }));
  const presences = [...manifests.keys()].flatMap((source): NewMoment | [] => {
    const moment = moments.get(source);
    if (!moment) return ended(source, at);
    return moment.at === at ? [] : { ...moment, at, processId: null, sequence: null, arrivedAt: null };
  });
  await reclaimChunks(
    tx,
    cluster,
    facts.map(({ changes }) => changes),
  );
  await writeFacts(tx, cluster, facts);
  await writeMoments(tx, cluster, presences);
}

/** Live reporters, if there are any, are then asked for their whole state. */
async function replacePresent(
  tx: OrgContext,
  cluster: Cluster,
  before: Scene,
  capture: Capture,
  revision: number,
): Promise<void> {
  const { at } = capture;
  for (const table of [sources, lastSeen]) await tx.db.delete(table).where(eq(table.clusterId, cluster.id));
  for (const batch of inBatches([...capture.sources], SOURCES_PER_BATCH)) {
    const rows = batch.map(([source, { manifest, gauges }]) => {
      const previous = before.manifests.get(source) ?? emptyManifest();
      const key = { clusterId: cluster.id, source };
      const state = applyChanges(previous, diffManifests(previous.manifest, manifest), at);
      return {
        state: { ...key, ...state, sequence: -1, processSince: at, changedAt: at, revision },
        seen: { ...key, at, digest: manifestDigest(manifest), gauges, conntrackHigh: false },
      };
    });
    await tx.db.insert(sources).values(rows.map(({ state }) => state));
    await tx.db.insert(lastSeen).values(rows.map(({ seen }) => seen));
  }
}

export function storeCapture(ctx: OrgContext, cluster: Cluster, capture: Capture): Promise<void> {
  const { at } = capture;
  return inTransaction(ctx, async (tx) => {
    await lockAllSources(tx, cluster);
    const retained = await retainedSince(tx, cluster);
    if (at < retained) {
      throw new Refusal('time-not-kept', `History before ${new Date(retained).toISOString()} is no longer kept.`);
    }
    const before = await sceneAt(tx, cluster, at, capture.sources.keys());
    const until = await nextWholeMoment(tx, cluster, at);
    const after = until === undefined ? undefined : await sceneAt(tx, cluster, until, capture.sources.keys());
    await overwrite(tx, cluster, before, capture);
    const revision = await raiseRevision(tx, cluster.id);
    if (after) await restore(tx, cluster, after, capture);
    else await replacePresent(tx, cluster, before, capture, revision);
    await tx.db
      .insert(captures)
      .values({ clusterId: cluster.id, at, pendingRevision: revision })
      .onConflictDoUpdate({ target: [captures.clusterId, captures.at], set: { pendingRevision: revision } });
  });
}
