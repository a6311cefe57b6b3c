// A peer's entries in a node's tables, as text and as the commands that write them.
import type { Route } from '@podpath/snapshot/wire';
import {
  type Attachment,
  addressOn,
  cniOf,
  type Gap,
  isOnLink,
  macsOf,
  ownRoutes,
  sampleRoutes,
  travelsBare,
} from '../../../cni/index.ts';
import { type NodeCommands, sh } from '../../../fixes/index.ts';
import { type ClusterView, memoize } from '../../../view/index.ts';
import { routeWords as wordsOfRoute } from '../../pod-routes.ts';
import { type Pair, resultsOf, reversed } from './breaks.ts';

const MOST_COMPARED = 8;

/** The words of the route that `at` should have, as `ip route` takes them. */
function routeWords(view: ClusterView, at: Attachment, { peer, range }: Gap): string[] | undefined {
  const cni = cniOf(view);
  const { routerDevice } = at;
  if (routerDevice) {
    const routed = sampleRoutes(at.node, at.family).find((route) => route.device === routerDevice && route.gateway);
    const router = routed?.gateway ?? (at.family === 4 ? addressOn(at.node, routerDevice, 4) : undefined);
    return router ? [range, 'via', router, 'dev', routerDevice, 'src', router] : undefined;
  }
  if (!at.tunnel || travelsBare(cni, at, peer)) return peer.endpoint ? [range, 'via', peer.endpoint] : undefined;
  // Only the agent knows the name of its device for this peer.
  if (at.tunnel.devicePerPeer) return undefined;
  const gateway = at.tunnel.kind === 'vxlan' ? peer.tunnel?.address : peer.endpoint;
  return gateway ? [range, 'via', gateway, 'dev', at.tunnel.device, 'onlink'] : undefined;
}

export function macEntryCommands(at: Attachment, peer: Attachment, entries: readonly Gap['entry'][]): string[] {
  const [mac] = macsOf(peer);
  const [device, address] = [at.tunnel?.device, peer.tunnel?.address];
  if (!mac || !device) return [];
  const neighbour =
    address && entries.includes('neighbour')
      ? [sh`ip neigh replace to ${address} lladdr ${mac} dev ${device} nud permanent`]
      : [];
  const fdb =
    peer.endpoint && entries.includes('fdb')
      ? [sh`bridge fdb replace ${mac} dev ${device} dst ${peer.endpoint} self permanent`]
      : [];
  return [...neighbour, ...fdb];
}

/** The entry that is there in place of the right one. */
function wrongRoute({ node }: Attachment, range: string): Route | undefined {
  return node.routesTo(range)?.find((route) => route.destination === range && !route.table);
}

/** Where routes carry the tunnel's MTU, the cluster's other routes through the router's device show it. */
function mtuWords(view: ClusterView, { routerDevice, family }: Attachment, peer: Attachment): string[] {
  const routed = routerDevice ? cniOf(view).attachments.slice(0, MOST_COMPARED) : [];
  const routes = routed.flatMap(
    (other) => (other.family === family && other.node.routesTo(peer.podRanges[0] ?? '')) || [],
  );
  const mtu = routes.find((route) => route.device === routerDevice && route.mtu)?.mtu;
  return mtu ? ['mtu', String(mtu)] : [];
}

function undoMacEntry({ node, tunnel }: Attachment, { peer, entry }: Gap): string[] {
  const [[mac], device, address] = [macsOf(peer), tunnel?.device, peer.tunnel?.address];
  if (!mac || !device) return [];
  if (entry !== 'fdb') return address ? [sh`ip neigh delete to ${address} dev ${device}`] : [];
  const before = node.fdbEntriesFor(mac)?.find((found) => found.device === device)?.destination;
  return [
    before
      ? sh`bridge fdb replace ${mac} dev ${device} dst ${before} self permanent`
      : sh`bridge fdb delete ${mac} dev ${device} self`,
  ];
}

/** No commands where a value that the entry needs was not collected. */
export function restoreEntry(view: ClusterView, at: Attachment, gap: Gap): NodeCommands {
  const node = at.node.name;
  if (gap.entry !== 'route') {
    return { node, commands: macEntryCommands(at, gap.peer, [gap.entry]), undo: undoMacEntry(at, gap) };
  }
  const words = routeWords(view, at, gap);
  if (!words) return { node, commands: [] };
  const before = wrongRoute(at, gap.range);
  // A route with a metric is another route to the kernel, and stays beside the new one.
  const undo =
    before && !before.metric
      ? sh`ip route replace ${[...wordsOfRoute(before), ...(before.onlink ? ['onlink'] : [])]}`
      : sh`ip route delete ${words}`;
  return { node, commands: [sh`ip route replace ${[...words, ...mtuWords(view, at, gap.peer)]}`], undo: [undo] };
}

export function describeGap(view: ClusterView, at: Attachment, gap: Gap): string {
  const { node, tunnel } = at;
  const { peer, range } = gap;
  const [mac] = macsOf(peer);
  if (gap.entry === 'route') {
    const expected = routeWords(view, at, gap)?.join(' ') ?? range;
    const found = wrongRoute(at, range);
    const instead = found && [
      found.type,
      found.gateway && `via ${found.gateway}`,
      found.device && `dev ${found.device}`,
    ];
    const wrong = instead ? ` Its route for that range is \`${instead.filter(Boolean).join(' ')}\`.` : '';
    return `${node.name} lacks the route \`${expected}\` to the pods of ${peer.node.name}.${wrong}`;
  }
  if (gap.entry !== 'fdb') {
    return `${node.name} lacks the neighbour entry ${peer.tunnel?.address} → ${mac ?? 'its MAC'} on ${tunnel?.device}, for ${peer.node.name}.`;
  }
  const found = node.fdbEntriesFor(mac ?? '')?.find((entry) => entry.device === tunnel?.device)?.destination;
  const wrong = found ? ` It sends to ${found} instead.` : '';
  return `${node.name} lacks the FDB entry ${mac} → ${peer.endpoint} on ${tunnel?.device}, for ${peer.node.name}.${wrong}`;
}

const bothWays = (pairs: readonly Pair[]): Pair[] => pairs.flatMap((pair) => [pair, reversed(pair)]);

/** For a peer whose ranges were not collected: whether nothing but the default route leads to its pods. */
export function hasNoRouteAtAll(view: ClusterView, pair: Pair): boolean {
  const { node, family, tunnel } = pair.from;
  const address = pair.to.node.podAddresses[0] ?? resultsOf(view, 'pod', pair)[0]?.address;
  const isDefault = ({ destination }: { destination: string }): boolean => destination.endsWith('/0');
  if (address) return node.routesTo(address)?.every(isDefault) === true;
  const leadsToPeers = sampleRoutes(node, family).some(
    (route) => (route.gateway && !isDefault(route)) || (tunnel && route.device === tunnel.device),
  );
  return ownRoutes(node, family).length > 0 && !leadsToPeers;
}

const routesOnlyDirectly = memoize((view: ClusterView): boolean => {
  const modes = new Set(cniOf(view).attachments.map(({ mode }) => mode));
  modes.delete('unknown');
  return modes.size === 1 && modes.has('direct');
});

/** Without a tunnel, a route to a peer's pods leads via the peer. The kernel refuses it if a router lies between. */
export function isBeyondLink(view: ClusterView, pair: Pair): boolean {
  const { from, to } = pair;
  const { traits, routesPerPeer } = cniOf(view);
  if (to.endpoint === undefined || isOnLink(from.node, to.endpoint) !== false) return false;
  if (traits.isModelled) return routesPerPeer && from.mode === 'direct';
  // A CNI without a model may tunnel between subnets, and then at least one end has a route.
  return routesOnlyDirectly(view) && bothWays([pair]).every((way) => hasNoRouteAtAll(view, way));
}

/** Both directions of failing pairs in which the sender plainly has no route, though the peer's ranges are unknown. */
export function unroutedPairs(view: ClusterView, breaks: readonly Pair[]): Pair[] {
  const cni = cniOf(view);
  // A CNI without a model has a mode only where some node holds a route to a peer's range.
  const isSeenRouting = !cni.traits.isModelled && cni.attachments.some(({ mode }) => mode !== 'unknown');
  if (!(cni.routesPerPeer || isSeenRouting) || cni.mode === 'external') return [];
  const isUnaudited = ({ from, to }: Pair): boolean =>
    isSeenRouting || to.podRanges.length === 0 || from.mode === 'unknown';
  return bothWays(breaks).filter((pair) => isUnaudited(pair) && hasNoRouteAtAll(view, pair));
}

/** Both directions of failing pairs in which the sender's FDB leads only to other nodes, though no MAC is known. */
export function unbridgedPairs(view: ClusterView, breaks: readonly Pair[]): Pair[] {
  const cni = cniOf(view);
  if (cni.traits.peerMacs === 'none' || cni.directOnSameSubnet) return [];
  const endpoints = new Set(cni.attachments.map(({ endpoint }) => endpoint));
  return bothWays(breaks).filter(({ from: { node, tunnel }, to }) => {
    if (tunnel?.kind !== 'vxlan' || !to.endpoint || macsOf(to).length > 0) return false;
    const entries = node.entries('fdb')?.filter(({ device, destination }) => device === tunnel.device && destination);
    return entries?.every(({ destination }) => destination !== to.endpoint && endpoints.has(destination));
  });
}
