// Does each node hold the route, neighbour and FDB entry that it should for each peer?
// That is N x N entries. Tables that agree are read once (see peer-digests.ts), so a healthy cluster costs N.
import {
  type Chunk,
  type Fact,
  type FdbEntry,
  type IpFamily,
  isCollected,
  type Neighbour,
  type Route,
} from '@podpath/snapshot/wire';
import { type ClusterView, commonest, groupBy, memoize, memoizeByNode } from '../view/index.ts';
import { type Cni, cniOf } from './model.ts';
import { type Digest, fdbDigest, neighbourDigest, routeDigest } from './peer-digests.ts';
import { tunnelBetween } from './shared/carriage.ts';
import { deviceHolding, routeFact } from './shared/node-tables.ts';
import type { Attachment, Mode } from './types.ts';

/** `mac`: the neighbour entry is there, with a MAC that is not the peer's. */
export type PeerEntry = 'route' | 'neighbour' | 'mac' | 'fdb';

export interface Gap {
  peer: Attachment;
  range: string;
  entry: PeerEntry;
}

export interface IncompleteTables {
  at: Attachment;
  /** Whether any of its gaps may be a `mac`. */
  holdsOtherMacs: boolean;
  gapsTo(peer: Attachment): Gap[];
  /** The first few gaps that pass a test. */
  gaps(test: (gap: Gap) => boolean, most: number): Gap[];
}

/** One range of one peer, and which entries can be checked for it besides its route. */
interface Target {
  id: number;
  peer: Attachment;
  range: string;
  needsNeighbour: boolean;
  needsFdb: boolean;
}

/** What a table has for a target. */
const ABSENT = 0;
const RIGHT = 1;
const BARE_ROUTE = 2;
const OTHER_MAC = 3;
type Mark = [target: Target, state: number];

/** A table's state for each target, by id. */
type Held = Uint8Array;
type ReadTable<Entry> = (fact: Fact<Entry> | undefined, own: Entry[]) => Held | undefined;

const ROUTED_MODES: readonly Mode[] = ['vxlan', 'geneve', 'ipip', 'direct'];

/** Its published MAC, then its device's. Which of them is right is not this file's question. */
export function macsOf({ node, tunnel }: Attachment): string[] {
  return [tunnel?.mac, tunnel && node.link(tunnel.device)?.mac].filter((mac) => mac !== undefined);
}

function judgeRoute(cni: Cni, { tunnel, endpoint, published, routerDevice }: Attachment, route: Route): number {
  if (route.table !== undefined || route.type !== undefined) return ABSENT;
  if (routerDevice) return route.device === routerDevice ? RIGHT : ABSENT;
  if (tunnel?.devicePerPeer && cni.owns.device(route.device ?? '')) return RIGHT;
  const leadsTo = (address: string | undefined): boolean => address === undefined || route.gateway === address;
  const knownEndpoint = published ? endpoint : undefined;
  if (tunnel && route.device === tunnel.device) {
    return leadsTo(tunnel.kind === 'vxlan' ? tunnel.address : knownEndpoint) ? RIGHT : ABSENT;
  }
  if (tunnel && !cni.directOnSameSubnet) return ABSENT;
  // BGP may name a router, a link-local address or several as the next hop.
  const isRight = route.gateway ? leadsTo(knownEndpoint) || (cni.bgp && cni.owns.route(route)) : route.nextHops;
  return isRight ? BARE_ROUTE : ABSENT;
}

/** The entries that the nodes beside it hold for a node. */
function entriesFor(cni: Cni, at: Attachment): { routes: Route[]; neighbours: Neighbour[]; fdb: FdbEntry[] } {
  const { node, tunnel, endpoint, podRanges } = at;
  const [mac] = macsOf(at);
  if (at.routerDevice) return { routes: [], neighbours: [], fdb: [] };
  const hop =
    !tunnel || cni.directOnSameSubnet
      ? { gateway: endpoint, device: deviceHolding(node, endpoint) }
      : { gateway: tunnel.kind === 'vxlan' ? tunnel.address : endpoint, device: tunnel.device };
  const routes = [...podRanges, ...(at.borrowed ?? [])].map((destination) => ({ destination, ...hop }));
  const isBridged = tunnel?.kind === 'vxlan' && !(cni.directOnSameSubnet && cni.traits.peerMacs === 'tunnelled');
  if (!isBridged || mac === undefined) return { routes, neighbours: [], fdb: [] };
  const { address, device } = tunnel;
  const neighbours = address ? [{ address, device, mac, state: 'PERMANENT' }] : [];
  return { routes, neighbours, fdb: [{ mac, device, destination: endpoint }] };
}

const rememberDigests = { 4: memoizeByNode<string>(), 6: memoizeByNode<string>() };

/** The same for all nodes whose three tables agree. */
function digestsOf(cni: Cni, at: Attachment): string {
  const { node, family, tunnel, endpoint, podRanges, borrowed, routerDevice } = at;
  const ofTunnel = [tunnel?.kind, tunnel?.device, tunnel?.address, tunnel?.mac];
  const ofCni = [cni.directOnSameSubnet, cni.traits.peerMacs];
  const inputs = [endpoint, routerDevice, podRanges.join(), borrowed?.join(), ...ofTunnel, ...ofCni];
  return rememberDigests[family](node, inputs, () => {
    const own = entriesFor(cni, at);
    const [routes, { neighbours, fdb }] = [routeFact(node, family), node.facts];
    return [
      isCollected(routes) && routeDigest(routes, own.routes),
      isCollected(neighbours) && neighbourDigest(neighbours, own.neighbours),
      isCollected(fdb) && fdbDigest(fdb, own.fdb),
    ].join();
  });
}

function tableReader<Entry>(
  size: number,
  digestOf: Digest<Entry>,
  marksOf: (entry: Entry) => Mark[],
): ReadTable<Entry> {
  const marksIn = memoize((chunk: Chunk<Entry>) => chunk.entries.flatMap(marksOf));
  const known = new Map<number, Held>();
  return (fact, own) => {
    if (!isCollected(fact)) return undefined;
    const digest = digestOf(fact, own);
    if (!known.has(digest)) {
      const held = new Uint8Array(size);
      for (const marks of [own.flatMap(marksOf), ...fact.chunks.map(marksIn)]) {
        for (const [{ id }, state] of marks) held[id] ||= state;
      }
      known.set(digest, held);
    }
    return known.get(digest);
  };
}

/** The nodes that should have entries for each other. One on another backend is a different fault. */
function meshOf(cni: Cni, family: IpFamily): Attachment[] {
  const present = cni.attachments.filter(
    (one) => one.family === family && !one.node.settling && one.node.kube?.ready !== false && !one.node.kube?.deleting,
  );
  const backendOf = ({ mode, tunnel }: Attachment): string => tunnel?.device ?? mode;
  const backend = commonest(present.map(backendOf));
  // The agent has never run on a node that has published nothing while others have.
  const somePublished = present.some((one) => one.published);
  const neverJoined = ({ published, node }: Attachment): boolean =>
    somePublished && !published && node.kube?.uid !== undefined && !node.kube.masked;
  return present.filter((one) => ROUTED_MODES.includes(one.mode) && backendOf(one) === backend && !neverJoined(one));
}

/** A range or a MAC that two nodes claim cannot lead to both. That too is a different fault. */
function targetsIn(cni: Cni, mesh: readonly Attachment[]): Target[] {
  const claims = mesh.flatMap((peer) =>
    [...peer.podRanges, ...(peer.borrowed ?? [])].map((range) => ({ peer, range })),
  );
  const macClaims = groupBy(mesh, (peer) => macsOf(peer)[0]);
  return [...groupBy(claims, ({ range }) => range).values()]
    .flatMap((same) => (same.length === 1 ? same : []))
    .map(({ peer, range }, id) => {
      const isBridged = cni.traits.peerMacs !== 'none' && peer.mode === 'vxlan';
      const [mac] = macsOf(peer);
      const needsFdb = isBridged && mac !== undefined && macClaims.get(mac)?.length === 1;
      return { id, peer, range, needsFdb, needsNeighbour: isBridged && peer.tunnel?.address !== undefined };
    });
}

function readersFor(
  cni: Cni,
  targets: readonly Target[],
): { routes: ReadTable<Route>; neighbours: ReadTable<Neighbour>; fdb: ReadTable<FdbEntry> } {
  const byRange = groupBy(targets, ({ range }) => range);
  const byGateway = groupBy(targets, ({ peer }) => peer.tunnel?.address);
  const byPublishedMac = groupBy(targets, ({ peer }) => macsOf(peer)[0]);
  const byDeviceMac = groupBy(targets, ({ peer }) => macsOf(peer)[1]);
  const on = (device: string, some: readonly Target[] = []): Target[] =>
    some.filter(({ peer }) => peer.tunnel?.device === device);
  return {
    routes: tableReader(targets.length, routeDigest, (route) =>
      (byRange.get(route.destination) ?? []).map((target) => [target, judgeRoute(cni, target.peer, route)]),
    ),
    neighbours: tableReader(targets.length, neighbourDigest, ({ address, device, mac }) =>
      on(device, byGateway.get(address)).map((target) => {
        const macs = macsOf(target.peer);
        if (mac === undefined) return [target, ABSENT];
        return [target, macs.length === 0 || macs.includes(mac) ? RIGHT : OTHER_MAC];
      }),
    ),
    fdb: tableReader(targets.length, fdbDigest, ({ mac, device, destination }) =>
      on(device, byPublishedMac.get(mac) ?? byDeviceMac.get(mac))
        .filter(({ peer }) => destination !== undefined && (!peer.published || destination === peer.endpoint))
        .map((target) => [target, RIGHT]),
    ),
  };
}

interface Tables {
  routes?: Held;
  neighbours?: Held;
  fdb?: Held;
}

function lacking({ routes, neighbours, fdb }: Tables, { id, needsNeighbour, needsFdb }: Target): PeerEntry[] {
  const entries: PeerEntry[] = routes?.[id] === ABSENT ? ['route'] : [];
  if (routes?.[id] === BARE_ROUTE) return entries;
  if (needsNeighbour && neighbours?.[id] === OTHER_MAC) return [...entries, 'mac'];
  if (needsNeighbour && neighbours?.[id] === ABSENT) entries.push('neighbour');
  if (needsFdb && fdb?.[id] === ABSENT) entries.push('fdb');
  return entries;
}

function audit(cni: Cni, family: IpFamily): IncompleteTables[] {
  const mesh = meshOf(cni, family);
  const targets = targetsIn(cni, mesh);
  const byPeer = groupBy(targets, ({ peer }) => peer);
  const read = readersFor(cni, targets);
  /** The ids between which the gaps of such tables lie; -1 if they have none. */
  const spans = new Map<string, { first: number; last: number }>();

  function inspect(at: Attachment): IncompleteTables[] {
    const key = digestsOf(cni, at);
    if (spans.get(key)?.first === -1) return [];
    const own = entriesFor(cni, at);
    const routes = read.routes(routeFact(at.node, family), own.routes);
    const neighbours = read.neighbours(at.node.facts.neighbours, own.neighbours);
    const fdb = read.fdb(at.node.facts.fdb, own.fdb);
    const tables = { routes, neighbours, fdb };
    const lacks = (target: Target): boolean => lacking(tables, target).length > 0;
    const span = spans.get(key) ?? { first: targets.findIndex(lacks), last: targets.findLastIndex(lacks) };
    spans.set(key, span);
    if (span.first < 0) return [];

    function gapsAt(target: Target | undefined): Gap[] {
      if (!target || target.peer === at) return [];
      const { peer, range } = target;
      const isNeeded = (entry: PeerEntry): boolean => entry === 'route' || tunnelBetween(cni, at, peer) === at.tunnel;
      return lacking(tables, target)
        .filter(isNeeded)
        .map((entry) => ({ peer, range, entry }));
    }

    function gaps(test: (gap: Gap) => boolean, most: number): Gap[] {
      const found: Gap[] = [];
      for (let id = span.first; id <= span.last && found.length < most; id++)
        found.push(...gapsAt(targets[id]).filter(test));
      return found;
    }

    if (gaps(() => true, 1).length === 0) return [];
    const holdsOtherMacs = tables.neighbours?.includes(OTHER_MAC) === true;
    return [{ at, holdsOtherMacs, gaps, gapsTo: (peer) => byPeer.get(peer)?.flatMap(gapsAt) ?? [] }];
  }

  return mesh.filter(({ node }) => node.os === 'linux').flatMap(inspect);
}

/** The nodes that lack a peer's entry, or hold a wrong one, in a table that was collected. */
export const incompleteTables = memoize((view: ClusterView): IncompleteTables[] => {
  const cni = cniOf(view);
  return cni.routesPerPeer ? cni.families.flatMap((family) => audit(cni, family)) : [];
});
