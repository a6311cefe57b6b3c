import { studyNode } from '@podpath/engine';
import type { ClusterState } from '@podpath/snapshot/wire';
import { giveWay } from '../right-of-way.ts';
import type { Cluster } from '../tenancy/clusters.ts';

const LONGEST_TURN_MS = 25;

/**
 * The engine runs without a pause, and its first look at 1,000 busy nodes takes seconds. This has it take that
 * look a node at a time, so that other clusters are served in between. It costs nothing for nodes that it has seen.
 */
export async function prepared(cluster: Cluster, state: ClusterState): Promise<ClusterState> {
  let turnStartedAt = performance.now();
  for (const { facts } of state.nodes.values()) {
    studyNode(facts);
    if (performance.now() - turnStartedAt < LONGEST_TURN_MS) continue;
    await giveWay(cluster.id);
    turnStartedAt = performance.now();
  }
  return state;
}
