// The CNIs of which no peer entries are expected: the AWS VPC CNI, and any that has no model.
import type { IpFamily } from '@podpath/snapshot/wire';
import type { ClusterView, NodeView } from '../view/index.ts';
import { sampledNodes } from './detect.ts';
import { deviceHolding, podCidrsOf, primaryAddress } from './node-tables.ts';
import type { Attachment, Design, Tunnel } from './types.ts';

const OVERHEADS = { vxlan: 50, geneve: 50, ipip: 20, wireguard: 80 };
const NO_PEER_ENTRIES = { directOnSameSubnet: false, bgp: false, routesPerPeer: false, podRanges: [] };

function bare(node: NodeView, family: IpFamily): Attachment {
  return { node, family, mode: 'direct', podRanges: [], endpoint: primaryAddress(node, family), published: false };
}

/** Pods hold addresses of the VPC, which routes them. */
export const awsVpcDesign: Design = { ...NO_PEER_ENTRIES, attach: bare };

function tunnelOn(node: NodeView, device: string): Tunnel | undefined {
  const link = node.link(device);
  const kind = link?.kind;
  if (kind !== 'vxlan' && kind !== 'geneve' && kind !== 'ipip' && kind !== 'wireguard') return undefined;
  const port = link?.tunnel?.port ?? node.entries('wireguardDevices')?.find((entry) => entry.device === device)?.port;
  return { kind, device, overhead: OVERHEADS[kind], vni: link?.tunnel?.vni, port };
}

/** The mode of an unknown CNI shows in the route that a node has to a peer's pods. */
export function otherDesign(view: ClusterView): Design {
  const peers = sampledNodes(view).slice(0, 2);

  function attach(node: NodeView, family: IpFamily): Attachment {
    const base = { ...bare(node, family), podRanges: podCidrsOf(node, family) };
    const peer = peers.find((other) => other !== node);
    const [range] = peer ? podCidrsOf(peer, family) : [];
    const route = range ? node.routesTo(range)?.find((candidate) => !candidate.table) : undefined;
    if (!peer || !route?.device || route.destination !== range) return { ...base, mode: 'unknown' };
    const tunnel = tunnelOn(node, route.device);
    if (tunnel) return { ...base, mode: tunnel.kind, tunnel };
    const isBare =
      route.gateway === primaryAddress(peer, family) || route.device === deviceHolding(node, base.endpoint);
    return { ...base, mode: isBare ? 'direct' : 'unknown' };
  }

  return { ...NO_PEER_ENTRIES, attach };
}
