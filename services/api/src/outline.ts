import type { ClusterState } from '@podpath/snapshot/wire';
import { type Cluster, checkKept, type OrgContext } from '@podpath/store';
import type { Services } from './services.ts';

/** What the list of nodes and the matrix are made from. The peer tables and firewalls stay in the database. */
const OUTLINE_FACTS = [
  'info',
  'nodes',
  'host',
  'probe',
  'probes',
  'heard',
  'counts',
  'starved',
  'survey',
  'hnsNetworks',
];

export async function loadOutline(
  { states }: Services,
  ctx: OrgContext,
  cluster: Cluster,
  at?: number,
): Promise<ClusterState> {
  if (at !== undefined) await checkKept(ctx, cluster, at);
  return states.load(ctx, cluster, { at, facts: OUTLINE_FACTS });
}
