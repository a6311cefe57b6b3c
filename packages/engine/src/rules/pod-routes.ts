// How the two ends of a failing pod probe route its packets, for the rules that ask whose route or rule won.
import type { Route } from '@podpath/snapshot/wire';
import { cniOf, cniOfDevice } from '../cni/index.ts';
import { type ClusterView, memoize, type NodeView, type Probe } from '../view/index.ts';
import { lookupRoute, podLinkOf, type RouteResult } from '../walk/index.ts';
import { podAddressOf } from './probe-flows.ts';
import { crossesNodes, TO_PODS } from './suspects.ts';

/** One packet of a probe, on one node. */
export interface Leg {
  probe: Probe;
  node: NodeView;
  /** The node whose pod the packet is for: the peer, or this node. */
  owner: string;
  source?: string;
  destination: string;
  result: RouteResult;
}

function legsAt(view: ClusterView, probe: Probe, name: string, peer: string): Leg[] {
  const node = view.node(name);
  const addressAt = (end: string): string | undefined =>
    (end === probe.to ? probe.address : undefined) ?? podAddressOf(view, end, probe.family);
  const [own, far] = [addressAt(name), addressAt(peer)];
  if (!node || node.os === 'windows') return [];
  const leg = (owner: string, destination: string, source: string | undefined, inDevice = ''): Leg => {
    const result = lookupRoute(node, { source, destination, inDevice });
    return { probe, node, owner, source, destination, result };
  };
  const tunnel = cniOf(view).attachment(name, probe.family)?.tunnel?.device;
  return [
    ...(far ? [leg(peer, far, own, own && podLinkOf(node, own)?.device)] : []),
    ...(own ? [leg(name, own, far, tunnel)] : []),
  ];
}

const legsFor = memoize<ClusterView, Map<string, Leg[]>>(() => new Map());

/** The route look-ups of failing probes between pods, at both ends and in both directions. */
export function legsOf(view: ClusterView, probes: readonly Probe[]): Leg[] {
  const known = legsFor(view);
  return probes.flatMap((probe) => {
    const { from, to, family, kind, address } = probe;
    if (to === undefined || !crossesNodes(probe) || !TO_PODS.includes(kind) || kind === 'host-pod') return [];
    // Routes treat all kinds alike, so one that passes clears them.
    if (view.probes.between(from, to).some((other) => other.ok && other.family === family && /^pod/.test(other.kind)))
      return [];
    const key = JSON.stringify([from, to, family, address]);
    const legs = known.get(key) ?? [...legsAt(view, probe, from, to), ...legsAt(view, probe, to, from)];
    known.set(key, legs);
    return legs.map((leg) => ({ ...leg, probe }));
  });
}

export function routeOf({ result }: Leg): Route | undefined {
  if (result.kind === 'route') return result.choice.route;
  return result.kind === 'rejected' ? result.route : undefined;
}

/** The route that the CNI wrote for a leg's destination, whether it wins or not. */
export function intendedRoute(view: ClusterView, { node, owner, destination, probe }: Leg): Route | undefined {
  const cni = cniOf(view);
  const own = cni.attachment(node.name, probe.family);
  const endpoint = cni.attachment(owner, probe.family)?.endpoint;
  const isCnis = ({ device = '', gateway }: Route): boolean => {
    if (cniOfDevice(device) === cni.name && cni.name !== 'flannel') return true;
    if (owner === node.name) return /^(cni0|cbr0|kube-bridge|weave|cali|lxc|veth)/.test(device);
    return device === own?.tunnel?.device || (gateway !== undefined && gateway === endpoint);
  };
  return node
    .routesTo(destination)
    ?.find((route) => !route.table && !route.type && !route.destination.endsWith('/0') && isCnis(route));
}

/** The words that name a route to `ip route`. */
export function routeWords({ type, destination, gateway, device, metric, table }: Route): string[] {
  const pairs = Object.entries({ via: gateway, dev: type ? undefined : device, metric, table });
  return [
    ...(type ? [type] : []),
    destination,
    ...pairs.flatMap(([key, value]) => (value === undefined ? [] : [key, String(value)])),
  ];
}
