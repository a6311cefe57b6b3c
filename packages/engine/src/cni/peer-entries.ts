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
import { type ClusterView, commonest, groupBy, memoize, memoizeLocally, notedWith } from '../view/index.ts';
import { byLayout } from './layout.ts';
import { type Cni, cniOf } from './model.ts';
import { type Digest, fdbDigest, neighbourDigest, routeDigest } from './peer-digests.ts';
import { tunnelBetween } from './shared/carriage.ts';
import { deviceHolding, routeFact } from './shared/node-tables.ts';
import type { Attachment, Mode, Network } from './types.ts';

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
  peer: string;
  range: string;
  needsNeighbour: boolean;
  needsFdb: boolean;
}

/** What a table has for a target. */
const ABSENT = 0;
const RIGHT = 1;
const BARE_ROUTE = 2;
const OTHER_MAC = 3;
type Mark = [target: Pick<Target, 'id'>, state: number];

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

const rememberDigests = notedWith<string>();

/** The same for all nodes whose three tables agree. */
function digestsOf(cni: Cni, at: Attachment): string {
  return rememberDigests(at, cni.settings, () => {
    const { node, family } = at;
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
  const marksIn = memoizeLocally((chunk: Chunk<Entry>) => chunk.entries.flatMap(marksOf));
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
function meshOf(cni: Network, family: IpFamily): Attachment[] {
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
function targetsIn(cni: Network, mesh: readonly Attachment[]): Target[] {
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
      return {
        id,
        peer: peer.node.name,
        range,
        needsFdb,
        needsNeighbour: isBridged && peer.tunnel?.address !== undefined,
      };
    });
}

function readersFor(
  cni: Cni,
  family: IpFamily,
  all: readonly Target[],
): { routes: ReadTable<Route>; neighbours: ReadTable<Neighbour>; fdb: ReadTable<FdbEntry> } {
  const targets = all.flatMap(({ id, range, peer: name }) => {
    const peer = cni.attachment(name, family);
    return peer ? [{ id, range, peer }] : [];
  });
  const byRange = groupBy(targets, ({ range }) => range);
  const byGateway = groupBy(targets, ({ peer }) => peer.tunnel?.address);
  const byPublishedMac = groupBy(targets, ({ peer }) => macsOf(peer)[0]);
  const byDeviceMac = groupBy(targets, ({ peer }) => macsOf(peer)[1]);
  const on = (device: string, some: typeof targets = []): typeof targets =>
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

/** What tables with the same digests hold, and the ids between which their gaps lie: -1 if they have none. */
interface Reading {
  tables: Tables;
  first: number;
  last: number;
}

const COMPLETE: Reading = { tables: {}, first: -1, last: -1 };

/** With more readings than this, they are not kept for the next evaluation. */
const MOST_KEPT_READINGS = 200;

/** What an audit learns, which holds until some node's attachment or Node object changes. */
interface Survey {
  members: Set<string>;
  targets: Target[];
  byPeer: Map<string, Target[]>;
  readings: Map<string, Reading>;
}

const surveysOf = byLayout((cni) =>
  cni.families.map((family): [IpFamily, Survey] => {
    const mesh = meshOf(cni, family);
    const [members, targets] = [new Set(mesh.map(({ node }) => node.name)), targetsIn(cni, mesh)];
    return [family, { members, targets, byPeer: groupBy(targets, ({ peer }) => peer), readings: new Map() }];
  }),
);

function audit(cni: Cni, family: IpFamily, { members, targets, byPeer, readings }: Survey): IncompleteTables[] {
  let read: ReturnType<typeof readersFor> | undefined;

  function readingOf(at: Attachment): Reading {
    read ??= readersFor(cni, family, targets);
    const own = entriesFor(cni, at);
    const routes = read.routes(routeFact(at.node, family), own.routes);
    const neighbours = read.neighbours(at.node.facts.neighbours, own.neighbours);
    const fdb = read.fdb(at.node.facts.fdb, own.fdb);
    const tables = { routes, neighbours, fdb };
    const lacks = (target: Target): boolean => lacking(tables, target).length > 0;
    const first = targets.findIndex(lacks);
    return first < 0 ? COMPLETE : { tables, first, last: targets.findLastIndex(lacks) };
  }

  function inspect(at: Attachment): IncompleteTables[] {
    const reading = readings.get(digestsOf(cni, at)) ?? readingOf(at);
    readings.set(digestsOf(cni, at), reading);
    if (reading === COMPLETE) return [];
    const { tables, first, last } = reading;

    function gapsAt(target: Target | undefined): Gap[] {
      const peer = cni.attachment(target?.peer, family);
      if (!target || !peer || peer === at) return [];
      const { range } = target;
      const isNeeded = (entry: PeerEntry): boolean => entry === 'route' || tunnelBetween(cni, at, peer) === at.tunnel;
      return lacking(tables, target)
        .filter(isNeeded)
        .map((entry) => ({ peer, range, entry }));
    }

    function gaps(test: (gap: Gap) => boolean, most: number): Gap[] {
      const found: Gap[] = [];
      for (let id = first; id <= last && found.length < most; id++) found.push(...gapsAt(targets[id]).filter(test));
      return found;
    }

    if (gaps(() => true, 1).length === 0) return [];
    const holdsOtherMacs = tables.neighbours?.includes(OTHER_MAC) === true;
    return [
      {
        at,
        holdsOtherMacs,
        gaps,
        gapsTo: (peer) => (peer.family === family && byPeer.get(peer.node.name)?.flatMap(gapsAt)) || [],
      },
    ];
  }

  const incomplete = cni.attachments
    .filter((at) => at.family === family && at.node.os === 'linux' && readings.get(digestsOf(cni, at)) !== COMPLETE)
    .filter(({ node }) => members.has(node.name))
    .flatMap(inspect);
  if (readings.size > MOST_KEPT_READINGS) readings.clear();
  return incomplete;
}

/** The nodes that lack a peer's entry, or hold a wrong one, in a table that was collected. */
export const incompleteTables = memoize((view: ClusterView): IncompleteTables[] => {
  const cni = cniOf(view);
  return cni.routesPerPeer ? surveysOf(cni).flatMap(([family, survey]) => audit(cni, family, survey)) : [];
});
