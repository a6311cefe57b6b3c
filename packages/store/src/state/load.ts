import {
  AS_CAPTURED,
  type ClusterFacts,
  type ClusterState,
  type Gauges,
  type NodeSource,
} from '@podpath/snapshot/wire';
import { and, eq, gt } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { inBatches, isAnyOf } from '../database/sql.ts';
import { readChunks } from '../ingest/chunks.ts';
import { ingestUpSince } from '../ingest/uptime.ts';
import { CLUSTER_SOURCE, lastSeen, sources } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { type AnyFacts, StateCache } from './cache.ts';
import { manifestsAt, momentsAt } from './history.ts';
import type { SourceManifest } from './manifests.ts';

/** In a large cluster a manifest is some 10 kB of hashes. Each batch is turned into shared chunks before the next. */
const SOURCES_PER_BATCH = 250;

export interface LoadOptions {
  cache?: StateCache;
  /** Leaves out every other source. */
  sources?: readonly string[];
  /** For a past time: the only sources whose facts differ from those that the cache last loaded. */
  changed?: ReadonlySet<string>;
}

interface Sighting {
  source: string;
  lastSeenAt: number;
  captured: boolean;
  gauges: Gauges | null;
  remoteAddress: string | null;
}

/** Who is in the cluster, and how to get the manifests that the cache lacks. */
interface Listing {
  sightings: Sighting[];
  revision?: number;
  isCached(source: string): boolean;
  manifests(names: string[]): Promise<Map<string, SourceManifest>>;
}

async function presentSightings(tx: OrgContext, cluster: Cluster): Promise<Sighting[]> {
  const { source, at, processId, gauges, remoteAddress } = lastSeen;
  const rows = await tx.db
    .select({ source, at, processId, gauges, remoteAddress })
    .from(lastSeen)
    .where(eq(lastSeen.clusterId, cluster.id));
  return rows.map((row) => ({
    source: row.source,
    lastSeenAt: row.at,
    captured: row.processId === null,
    gauges: row.gauges,
    remoteAddress: row.remoteAddress,
  }));
}

async function listPresent(tx: OrgContext, cluster: Cluster, cache: StateCache): Promise<Listing> {
  const { revision: cachedRevision = 0, sources: cached } = cache;
  const ofCluster = eq(sources.clusterId, cluster.id);
  const changed = await tx.db
    .select({ source: sources.source, revision: sources.revision })
    .from(sources)
    .where(and(ofCluster, gt(sources.revision, cachedRevision)));
  const stale = new Set(changed.map(({ source }) => source));
  return {
    sightings: await presentSightings(tx, cluster),
    revision: changed.reduce((latest, { revision }) => Math.max(latest, revision), cachedRevision),
    isCached: (source) => cached.has(source) && !stale.has(source),
    async manifests(names) {
      const rows = await tx.db
        .select({ source: sources.source, manifest: sources.manifest, since: sources.since })
        .from(sources)
        .where(and(ofCluster, isAnyOf(sources.source, names)));
      return new Map(rows.map((row) => [row.source, row]));
    },
  };
}

/** Quiet reports leave no history, so a source counts as heard at any time that is not inside a recorded silence. */
async function listPast(tx: OrgContext, cluster: Cluster, at: number, changed?: ReadonlySet<string>): Promise<Listing> {
  const present = new Map((await presentSightings(tx, cluster)).map((seen) => [seen.source, seen.lastSeenAt]));
  const moments = [...(await momentsAt(tx, cluster, at)).values()];
  const sightings = moments.map(({ source, presence, gauges, remoteAddress, at: since }): Sighting => {
    const heardUntil = presence === 'reporting' ? Math.min(at, present.get(source) ?? at) : since;
    return { source, lastSeenAt: heardUntil, captured: presence === 'captured', gauges, remoteAddress };
  });
  const isCached = (source: string): boolean => changed?.has(source) === false;
  return { sightings, isCached, manifests: (names) => manifestsAt(tx, cluster, names, at) };
}

async function loadFacts(
  tx: OrgContext,
  cluster: Cluster,
  listing: Listing,
  cache: StateCache,
  names: string[],
): Promise<Map<string, AnyFacts>> {
  const facts = new Map<string, AnyFacts>();
  const needed: string[] = [];
  for (const name of names) {
    const cached = listing.isCached(name) && cache.sources.get(name);
    if (cached) facts.set(name, cached);
    else needed.push(name);
  }
  for (const batch of inBatches(needed, SOURCES_PER_BATCH)) {
    const resolved = await cache.resolve(await listing.manifests(batch), (hashes) => readChunks(tx, cluster, hashes));
    for (const [name, sourceFacts] of resolved) facts.set(name, sourceFacts);
  }
  cache.keep(facts, listing.revision);
  return facts;
}

/** The cluster as the engine takes it: now, or at a past time. It reads one snapshot, so call it outside a transaction. */
export function loadState(
  ctx: OrgContext,
  cluster: Cluster,
  at?: number,
  options: LoadOptions = {},
): Promise<ClusterState> {
  const { cache = new StateCache(), sources: only, changed } = options;
  return ctx.db.transaction(
    async (db) => {
      const tx = { ...ctx, db };
      const listing =
        at === undefined ? await listPresent(tx, cluster, cache) : await listPast(tx, cluster, at, changed);
      const moment = at ?? ctx.now();
      const isCapture = listing.sightings.length > 0 && listing.sightings.every(({ captured }) => captured);
      const wanted = listing.sightings.filter(({ source }) => only?.includes(source) ?? true);
      const facts = await loadFacts(
        tx,
        cluster,
        listing,
        cache,
        wanted.map(({ source }) => source),
      );
      const nodes = new Map<string, NodeSource>();
      for (const { source, lastSeenAt, gauges, remoteAddress } of wanted) {
        nodes.set(source, {
          facts: facts.get(source) ?? {},
          lastSeenAt,
          gauges: gauges ?? undefined,
          remoteAddress: remoteAddress ?? undefined,
        });
      }
      const reporter = nodes.get(CLUSTER_SOURCE);
      nodes.delete(CLUSTER_SOURCE);
      return {
        at: moment,
        lossLimits: cluster.lossLimits,
        ...(isCapture && AS_CAPTURED),
        ingestUpSince: await ingestUpSince(db, moment),
        cluster: reporter && { facts: reporter.facts as ClusterFacts, lastSeenAt: reporter.lastSeenAt },
        nodes,
      };
    },
    { isolationLevel: 'repeatable read', accessMode: 'read only' },
  );
}
