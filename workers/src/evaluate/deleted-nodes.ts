import { type ClusterState, entriesOf } from '@podpath/snapshot/wire';
import { endSource, type Lease, silenceAfterMs } from '@podpath/store';

/** Ending a source calls for another evaluation, which takes the next few. */
const MOST_AT_ONCE = 50;

/** Ends the sources of nodes that have fallen silent and that Kubernetes no longer lists. */
export async function endDeletedNodes({ ctx, cluster }: Lease, state: ClusterState): Promise<void> {
  const silentBefore = state.at - silenceAfterMs(cluster);
  const silent = [...state.nodes].filter(([, { lastSeenAt }]) => lastSeenAt <= silentBefore).map(([name]) => name);
  if (silent.length === 0 || !state.cluster || state.cluster.lastSeenAt <= silentBefore) return;
  const listed = new Set(entriesOf(state.cluster.facts.nodes)?.map(({ name }) => name));
  if (listed.size === 0) return;
  for (const name of silent.filter((node) => !listed.has(node)).slice(0, MOST_AT_ONCE))
    await endSource(ctx, cluster, name);
}
