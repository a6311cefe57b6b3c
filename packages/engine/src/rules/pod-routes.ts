// How the two ends of a failing pod probe route its packets, for the rules that ask whose route or rule won.
import type { Route } from '@podpath/snapshot/wire';
import { cniOf, isEarlierBackend, knownDevice } from '../cni/index.ts';
import { type ClusterView, memoize, memoizeLocally, type NodeView, type Probe, TO_PODS } from '../view/index.ts';
import { podLinkOf, type RouteResult, rememberedRoute } from '../walk/index.ts';
import { podAddressOf } from './probe-flows.ts';
import { sampleOf } from './probe-walks.ts';
import type { Suspect } from './rule.ts';
import { crossesNodes, touching } from './suspects.ts';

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
    const result = rememberedRoute(node, { source, destination, inDevice });
    return { probe, node, owner, source, destination, result };
  };
  const tunnel = cniOf(view).attachment(name, probe.family)?.tunnel?.device;
  return [
    ...(far ? [leg(peer, far, own, own && podLinkOf(node, own)?.device)] : []),
    ...(own ? [leg(name, own, far, tunnel)] : []),
  ];
}

/** Routes treat all kinds of probe alike, so one that passes clears them. */
function mayBeMisrouted(view: ClusterView, probe: Probe): boolean {
  const { from, to = '', family } = probe;
  const passes = (other: Probe): boolean => other.ok && other.family === family && other.kind.startsWith('pod');
  return probe.kind.startsWith('pod') && crossesNodes(probe) && !view.probes.between(from, to).some(passes);
}

const legsIn = memoize((view: ClusterView) =>
  memoizeLocally((probe: Probe): Leg[] => {
    const { from, to = '' } = probe;
    return mayBeMisrouted(view, probe) ? [...legsAt(view, probe, from, to), ...legsAt(view, probe, to, from)] : [];
  }),
);

/**
 * Judges the route look-ups of failing probes between pods, at both ends and in both directions. When many fail, a
 * sample decides whether to go on, and one probe then stands for all of its sender's.
 */
export function judgeLegs<Found extends Suspect>(
  view: ClusterView,
  failing: readonly Probe[],
  judge: (leg: Leg) => Found[],
): Found[] {
  const judgeProbe = (probe: Probe): Found[] => legsIn(view)(probe).flatMap(judge);
  const sample = sampleOf(failing);
  const found = sample.flatMap(judgeProbe);
  if (found.length === 0) return [];
  const judged = new Set(sample);
  const others = failing.filter((probe) => !judged.has(probe) && TO_PODS.includes(probe.kind));
  const standIns = new Map(
    others.filter(({ kind }) => kind === 'pod').map((probe) => [`${probe.family} ${probe.from}`, probe]),
  );
  return [...found, ...[...standIns.values()].flatMap(judgeProbe)].map((suspect) => ({
    ...suspect,
    explains: [...suspect.explains, ...touching(others, suspect.node)],
  }));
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
    const known = knownDevice(device);
    if (known?.kind === 'bridge') return owner === node.name;
    if (cni.owns.device(device) && !isEarlierBackend(cni, node, device)) return true;
    if (owner === node.name) return known?.each === 'pod' || device.startsWith('veth');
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
