// Every node announces its range over BGP. A peer on the same subnet is routed to directly, and any other through an
// IPIP device of its own.

import type { IpFamily } from '@podpath/snapshot/wire';
import { asRanges, type ClusterView, distinct, familyOf, flagIn, type NodeView } from '../../view/index.ts';
import { ownRoutes, podCidrsOf, primaryAddress, sampleRoutes } from '../shared/node-tables.ts';
import { sampledNodes } from '../shared/sample.ts';
import type { Design, DesignedAttachment, Installation, Mode, Tunnel } from '../types.ts';
import { BRIDGE, isSwitchedOff, PEER_TUNNEL, ROUTE_PROTOCOL } from './signs.ts';

const TUNNEL: Tunnel = { kind: 'ipip', device: 'tun-*', overhead: 20, devicePerPeer: true };

/** These annotations win over `spec.podCIDR`. */
export function annotatedRanges(node: NodeView): string[] {
  return asRanges(node.annotation('kube-router.io/pod-cidrs') ?? node.annotation('kube-router.io/pod-cidr'));
}

function podRangesOf(node: NodeView, family: IpFamily): string[] {
  const bridged = (): string[] =>
    ownRoutes(node, family)
      .filter(({ device, destination }) => device === BRIDGE && !destination.startsWith('fe80'))
      .map(({ destination }) => destination);
  const annotated = annotatedRanges(node).filter((range) => familyOf(range) === family);
  return [annotated, podCidrsOf(node, family)].find((ranges) => ranges.length > 0) ?? bridged();
}

/** Where `--overlay-type` was not collected: whether routes lead into tunnels, and none straight to a peer. */
function tunnelsToAll(view: ClusterView): boolean {
  const routes = sampledNodes(view).flatMap((node) => sampleRoutes(node, 4));
  return (
    routes.some(({ device = '' }) => PEER_TUNNEL.test(device)) &&
    !routes.some(({ gateway, protocol, abridged }) => gateway && (protocol === ROUTE_PROTOCOL || abridged))
  );
}

export function kubeRouterDesign({ view, containers }: Installation): Design {
  const flag = (name: string): string | undefined => distinct(containers.map(({ args }) => flagIn(args, name)))[0];
  const hasOverlay = !isSwitchedOff(containers, '--enable-overlay');
  const overlayType = flag('--overlay-type') ?? (tunnelsToAll(view) ? 'full' : 'subnet');

  /** Foo-over-UDP and the tunnels of IPv6 have no model. */
  function modeOf(family: IpFamily): Mode {
    if (!hasOverlay) return 'direct';
    return family === 4 && flag('--overlay-encap') !== 'fou' ? 'ipip' : 'unknown';
  }

  function attach(node: NodeView, family: IpFamily): DesignedAttachment {
    const mode = modeOf(family);
    return {
      node,
      family,
      mode,
      podRanges: podRangesOf(node, family),
      endpoint: primaryAddress(node, family),
      published: false,
      tunnel: mode === 'ipip' ? TUNNEL : undefined,
      bridge: BRIDGE,
    };
  }

  return {
    directOnSameSubnet: hasOverlay && overlayType !== 'full',
    bgp: true,
    // Without iBGP, nodes peer only with routers, which need not pass on the other nodes' ranges.
    routesPerPeer: !isSwitchedOff(containers, '--enable-ibgp'),
    podRanges: [],
    attach,
  };
}
