// Who is in a cluster at some moment, and which chunks their facts name.
import type { Gauges, Manifest } from '@podpath/snapshot/wire';
import { and, eq, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { isAnyOf } from '../database/sql.ts';
import { lastSeen, sources } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { manifestsAt, momentsAt } from './history.ts';
import type { SourceManifest } from './manifests.ts';

/** Undefined stands for every fact. */
export type FactNames = readonly string[] | undefined;

export interface Sighting {
  source: string;
  /**
   * Equal versions mean equal facts. It includes their digest, because a database that was restored uses its revisions
   * again. The past has no versions.
   */
  version?: string;
  lastSeenAt: number;
  captured: boolean;
  gauges: Gauges | null;
  remoteAddress: string | null;
}

export interface Listing {
  sightings: Sighting[];
  manifests(sources: string[], facts: FactNames): Promise<Map<string, SourceManifest>>;
}

async function presentSightings(tx: OrgContext, cluster: Cluster): Promise<Sighting[]> {
  const { source, at, processId, gauges, remoteAddress, digest } = lastSeen;
  const rows = await tx.db
    .select({ source, at, processId, gauges, remoteAddress, digest, revision: sources.revision })
    .from(lastSeen)
    .innerJoin(sources, and(eq(sources.clusterId, cluster.id), eq(sources.source, source)))
    .where(eq(lastSeen.clusterId, cluster.id));
  return rows.map((row) => ({
    source: row.source,
    version: `${row.revision} ${row.digest}`,
    lastSeenAt: row.at,
    captured: row.processId === null,
    gauges: row.gauges,
    remoteAddress: row.remoteAddress,
  }));
}

/** Most of a busy node's manifest is the list of its rules' chunks, which a question about other facts need not fetch. */
function manifestOfOnly(facts: readonly string[]): SQL<Manifest> {
  return sql`(
    select coalesce(json_object_agg(key, value), '{}') from json_each(${sources.manifest})
    where key = any(${sql.param(facts)}::text[]))`.mapWith(sources.manifest);
}

export async function listPresent(tx: OrgContext, cluster: Cluster): Promise<Listing> {
  return {
    sightings: await presentSightings(tx, cluster),
    async manifests(names, facts) {
      const rows = await tx.db
        .select({
          source: sources.source,
          manifest: facts ? manifestOfOnly(facts) : sources.manifest,
          since: sources.since,
        })
        .from(sources)
        .where(and(eq(sources.clusterId, cluster.id), isAnyOf(sources.source, names)));
      return new Map(rows.map(({ source, manifest, since }) => [source, { manifest, since }]));
    },
  };
}

/** Quiet reports leave no history, so a source counts as heard at any time that is not inside a recorded silence. */
export async function listPast(tx: OrgContext, cluster: Cluster, at: number): Promise<Listing> {
  const present = new Map((await presentSightings(tx, cluster)).map((seen) => [seen.source, seen.lastSeenAt]));
  const moments = [...(await momentsAt(tx, cluster, at)).values()];
  const sightings = moments.map(({ source, presence, gauges, remoteAddress, at: since }): Sighting => {
    const heardUntil = presence === 'reporting' ? Math.min(at, present.get(source) ?? at) : since;
    return { source, lastSeenAt: heardUntil, captured: presence === 'captured', gauges, remoteAddress };
  });
  return { sightings, manifests: (names, facts) => manifestsAt(tx, cluster, names, at, facts) };
}
