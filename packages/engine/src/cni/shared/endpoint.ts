import type { IpFamily } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, type NodeView } from '../../view/index.ts';
import type { Tunnel } from '../types.ts';
import { primaryAddress } from './node-tables.ts';
import { sampledNodes } from './sample.ts';

const WITNESSES = 3;

/** Where a node's pod traffic is sent when no annotation says so: as its peers' tables have it, else its own address. */
export function inferEndpoint(
  view: ClusterView,
  node: NodeView,
  family: IpFamily,
  tunnel?: Tunnel,
): string | undefined {
  const link = tunnel && node.link(tunnel.device);
  const own = link?.tunnel?.local ?? primaryAddress(node, family);
  const mac = link?.mac;
  if (tunnel?.kind !== 'vxlan' || mac === undefined) return own;
  const witnesses = sampledNodes(view).filter((peer) => peer !== node);
  const entries = witnesses.slice(0, WITNESSES).flatMap((peer) => peer.fdbEntriesFor(mac) ?? []);
  const used = distinct(entries.map((entry) => entry.destination));
  return used.length === 1 ? used[0] : own;
}
