// No entries are expected of a CNI without a model. Its design is whatever the nodes' tables show.
import type { IpFamily, Route } from '@podpath/snapshot/wire';
import type { NodeView } from '../../view/index.ts';
import { deviceHolding, localAddresses, ownRoutes, podCidrsOf, primaryAddress } from '../shared/node-tables.ts';
import { sampledNodes } from '../shared/sample.ts';
import { deviceSignIn } from '../shared/signs.ts';
import type { Design, DesignedAttachment, Installation, Tunnel } from '../types.ts';
import { unmodelledSigns } from './signs.ts';

/** A node may lack the route to some peers, such as those in another subnet. */
const MOST_PEERS = 8;
const OVERHEADS = { vxlan: 50, geneve: 50, ipip: 20, wireguard: 80 };

function tunnelOn(node: NodeView, device: string): Tunnel | undefined {
  const link = node.link(device);
  const kind = link?.kind;
  if (kind !== 'vxlan' && kind !== 'geneve' && kind !== 'ipip' && kind !== 'wireguard') return undefined;
  const port = link?.tunnel?.port ?? node.entries('wireguardDevices')?.find((entry) => entry.device === device)?.port;
  return { kind, device, overhead: OVERHEADS[kind], vni: link?.tunnel?.vni, port };
}

function bridgeOn(node: NodeView, family: IpFamily): string | undefined {
  const ranges = podCidrsOf(node, family);
  const routed = ownRoutes(node, family).find(
    ({ device = '', destination }) => node.link(device)?.kind === 'bridge' && ranges.includes(destination),
  );
  return (
    routed?.device ??
    localAddresses(node).find(({ device }) => deviceSignIn(unmodelledSigns, device)?.kind === 'bridge')?.device
  );
}

function routeToPods(node: NodeView, peer: NodeView, family: IpFamily): Route | undefined {
  const [range] = podCidrsOf(peer, family);
  return range ? node.routesTo(range)?.find(({ table, destination }) => !table && destination === range) : undefined;
}

/** The mode of an unknown CNI shows in the route that a node has to a peer's pods. */
export function unmodelledDesign({ view }: Installation): Design {
  const peers = sampledNodes(view).slice(0, MOST_PEERS);

  function attach(node: NodeView, family: IpFamily): DesignedAttachment {
    const base = {
      node,
      family,
      podRanges: podCidrsOf(node, family),
      endpoint: primaryAddress(node, family),
      published: false,
      bridge: bridgeOn(node, family),
    };
    const peer = peers.find((other) => other !== node && routeToPods(node, other, family));
    const route = peer && routeToPods(node, peer, family);
    if (!peer || !route?.device) return { ...base, mode: 'unknown' };
    const tunnel = tunnelOn(node, route.device);
    if (tunnel) return { ...base, mode: tunnel.kind, tunnel };
    const isBare =
      route.gateway === primaryAddress(peer, family) || route.device === deviceHolding(node, base.endpoint);
    return { ...base, mode: isBare ? 'direct' : 'unknown' };
  }

  return { directOnSameSubnet: false, bgp: false, routesPerPeer: false, podRanges: [], attach };
}
