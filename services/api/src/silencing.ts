// Which incidents and clusters are muted. A silence mutes whether or not the caller's key can see it.
import { muting } from '@podpath/alerts';
import { activeSilences, type ClusterIdentity, type OrgContext, openIncidentsIn, type Silence } from '@podpath/store';

export interface ClusterSilence {
  /** Null unless a silence covers the whole cluster, or every one of its open incidents is muted. */
  until: number | null;
  incidentCount: number;
}

export function allActiveSilences(ctx: OrgContext): Promise<Silence[]> {
  return activeSilences({ ...ctx, clusterLabels: undefined }, ctx.now());
}

/** Only a silence that names neither a rule nor a node matches this. */
const ANY_FINDING = { rule: '', nodes: [] };

/** By cluster id. Empty while nothing at all is silenced. */
export async function silencesOf(ctx: OrgContext, clusters: ClusterIdentity[]): Promise<Map<string, ClusterSilence>> {
  const silences = await allActiveSilences(ctx);
  if (silences.length === 0) return new Map();
  const now = ctx.now();
  const ends = new Map(clusters.map(({ id }): [string, number[]] => [id, []]));
  for (const { cluster, incident } of await openIncidentsIn(ctx, [...ends.keys()])) {
    ends.get(cluster.id)?.push(muting(silences, { cluster, finding: incident.finding }, now)?.until ?? 0);
  }
  return new Map(
    clusters.map((cluster) => {
      const own = ends.get(cluster.id) ?? [];
      const until = own.length > 0 ? Math.min(...own) : muting(silences, { cluster, finding: ANY_FINDING }, now)?.until;
      return [cluster.id, { until: until || null, incidentCount: own.filter(Boolean).length }];
    }),
  );
}
