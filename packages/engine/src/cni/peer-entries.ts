// Does each node hold the route, neighbour and FDB entry that it should for each peer?
//
// That is N x N entries, but nodes share their chunks. Each distinct chunk is read once, giving the ranges that it
// serves and a checksum of them. A node whose checksums add up is complete; only the others are looked at by peer.
import {
  type Chunk,
  type Fact,
  type FdbEntry,
  type IpFamily,
  isCollected,
  type Neighbour,
  type Route,
} from '@podpath/snapshot/wire';
import { type ClusterView, commonest, groupBy, memoize } from '../view/index.ts';
import { travelsBare, tunnelBetween } from './carriage.ts';
import { cniOf } from './model.ts';
import { routeFact } from './node-tables.ts';
import type { Attachment, Cni } from './types.ts';

/** `mac`: the neighbour entry is there, with a MAC that is not the peer's. */
export type PeerEntry = 'route' | 'neighbour' | 'mac' | 'fdb';

export interface Gap {
  peer: Attachment;
  range: string;
  entry: PeerEntry;
}

export interface IncompleteTables {
  at: Attachment;
  gapsTo(peer: Attachment): Gap[];
  /** The first few gaps that pass a test. */
  gaps(test: (gap: Gap) => boolean, most: number): Gap[];
}

interface Target {
  id: number;
  peer: Attachment;
  range: string;
  /** Its published MAC and its device's. Which of them is right is not this file's question. */
  macs: string[];
}

const ROUTE = 1;
const NEIGHBOUR = 2;
const OTHER_MAC = 4;
const FDB = 8;
type Mark = [target: Target, bit: number];

/** Large, so that a checksum also counts its entries. */
const weightOf = (target: Target): number => 2 ** 24 + target.id;

export function macsOf({ node, tunnel }: Attachment): string[] {
  return [tunnel?.mac, tunnel && node.link(tunnel.device)?.mac].filter((mac) => mac !== undefined);
}

function isRightRoute(cni: Cni, { tunnel, endpoint, published }: Attachment, route: Route): boolean {
  if (route.table !== undefined || route.type !== undefined) return false;
  if (cni.name === 'cilium' && tunnel) return route.device === 'cilium_host';
  const leadsTo = (address: string | undefined): boolean => address === undefined || route.gateway === address;
  const knownEndpoint = published ? endpoint : undefined;
  if (tunnel && route.device === tunnel.device)
    return leadsTo(tunnel.kind === 'vxlan' ? tunnel.address : knownEndpoint);
  if (tunnel && !cni.directOnSameSubnet) return false;
  if (route.gateway === undefined) return route.nextHops !== undefined;
  // BGP may name a router, or a link-local address, as the next hop.
  return leadsTo(knownEndpoint) || (cni.bgp && route.protocol === 'bird');
}

/** Reads one kind of table, remembering each chunk. */
class Reader<Entry> {
  readonly #read: (chunk: Chunk<Entry>) => { marks: Mark[]; checksum: number };

  constructor(marksOf: (entry: Entry) => Mark[] | undefined) {
    this.#read = memoize((chunk: Chunk<Entry>) => {
      const marks: Mark[] = [];
      let checksum = 0;
      for (const entry of chunk.entries) {
        for (const mark of marksOf(entry) ?? []) {
          marks.push(mark);
          if (mark[1] !== OTHER_MAC) checksum += weightOf(mark[0]);
        }
      }
      return { marks, checksum };
    });
  }

  addsUpTo(fact: Fact<Entry> | undefined, expected: number): boolean {
    return !isCollected(fact) || fact.chunks.reduce((sum, chunk) => sum + this.#read(chunk).checksum, 0) === expected;
  }

  mark(fact: Fact<Entry> | undefined, held: Uint8Array): void {
    for (const chunk of isCollected(fact) ? fact.chunks : []) {
      for (const [{ id }, bit] of this.#read(chunk).marks) held[id] = (held[id] ?? 0) | bit;
    }
  }
}

/** The nodes that should have entries for each other. One on another backend is a different fault. */
function meshOf(cni: Cni, family: IpFamily): Attachment[] {
  const present = cni.attachments.filter(
    (one) => one.family === family && !one.node.settling && one.node.kube?.ready !== false && !one.node.kube?.deleting,
  );
  const backendOf = ({ mode, tunnel }: Attachment): string => `${mode} ${tunnel?.device}`;
  const backend = commonest(present.map(backendOf));
  // The agent has never run on a node that has published nothing while others have.
  const neverJoined = ({ published, node }: Attachment): boolean =>
    !published && node.kube?.uid !== undefined && !node.kube.masked;
  const somePublished = present.some((one) => one.published);
  return present.filter((one) => backendOf(one) === backend && !(somePublished && neverJoined(one)));
}

function audit(cni: Cni, family: IpFamily): IncompleteTables[] {
  const mesh = meshOf(cni, family).filter(({ mode }) => ['vxlan', 'geneve', 'ipip', 'direct'].includes(mode));
  // A range or a MAC that two nodes claim cannot lead to both. That too is a different fault.
  const rangeClaims = groupBy(
    mesh.flatMap((peer) => peer.podRanges.map((range) => ({ peer, range }))),
    ({ range }) => range,
  );
  const macClaims = groupBy(mesh, (peer) => macsOf(peer)[0]);
  const targets = [...rangeClaims.values()]
    .flatMap((claims) => (claims.length === 1 ? claims : []))
    .map(({ peer, range }, id): Target => ({ id, peer, range, macs: macsOf(peer) }));
  const isBridged = ({ peer }: Target): boolean => cni.name !== 'cilium' && peer.mode === 'vxlan';
  const needsNeighbour = (target: Target): boolean => isBridged(target) && target.peer.tunnel?.address !== undefined;
  const needsFdb = (target: Target): boolean =>
    isBridged(target) && target.macs.length > 0 && macClaims.get(target.macs[0])?.length === 1;

  const byPeer = groupBy(targets, (target) => target.peer);
  const byRange = new Map(targets.map((target) => [target.range, target]));
  const byGateway = groupBy(targets.filter(needsNeighbour), (target) => target.peer.tunnel?.address);
  const byMac = groupBy(
    targets.filter(needsFdb).flatMap((target) => [...new Set(target.macs)].map((mac) => ({ mac, target }))),
    ({ mac }) => mac,
  );
  const routes = new Reader<Route>((route) => {
    const target = byRange.get(route.destination);
    return target && isRightRoute(cni, target.peer, route) ? [[target, ROUTE]] : undefined;
  });
  const neighbours = new Reader<Neighbour>(({ address, device, mac }) => {
    const served = byGateway.get(address);
    if (mac === undefined || served?.[0]?.peer.tunnel?.device !== device) return undefined;
    return served.map((target) => [
      target,
      target.macs.length === 0 || target.macs.includes(mac) ? NEIGHBOUR : OTHER_MAC,
    ]);
  });
  const fdb = new Reader<FdbEntry>(({ mac, device, destination }) =>
    byMac
      .get(mac)
      ?.filter(
        ({ target: { peer } }) =>
          peer.tunnel?.device === device &&
          destination !== undefined &&
          (!peer.published || destination === peer.endpoint),
      )
      .map(({ target }) => [target, FDB]),
  );

  const sum = (some: readonly Target[]): number => some.reduce((total, target) => total + weightOf(target), 0);
  const totals = {
    routes: sum(targets),
    neighbours: sum(targets.filter(needsNeighbour)),
    fdb: sum(targets.filter(needsFdb)),
  };

  function isComplete(at: Attachment): boolean {
    const own = byPeer.get(at) ?? [];
    return (
      routes.addsUpTo(routeFact(at.node, family), totals.routes - sum(own)) &&
      neighbours.addsUpTo(at.node.facts.neighbours, totals.neighbours - sum(own.filter(needsNeighbour))) &&
      fdb.addsUpTo(at.node.facts.fdb, totals.fdb - sum(own.filter(needsFdb)))
    );
  }

  function inspect(at: Attachment): IncompleteTables {
    const { node } = at;
    const held = new Uint8Array(targets.length);
    routes.mark(routeFact(node, family), held);
    neighbours.mark(node.facts.neighbours, held);
    fdb.mark(node.facts.fdb, held);
    const collected = {
      routes: isCollected(routeFact(node, family)),
      neighbours: node.has('neighbours'),
      fdb: node.has('fdb'),
    };

    function gapsAt(target: Target): Gap[] {
      const { peer, range, id } = target;
      const bits = held[id] ?? 0;
      if (peer === at || bits === (isBridged(target) ? ROUTE | NEIGHBOUR | FDB : ROUTE)) return [];
      const entries: PeerEntry[] = collected.routes && !(bits & ROUTE) ? ['route'] : [];
      if (isBridged(target) && !travelsBare(cni, at, peer) && tunnelBetween(cni, at, peer) === at.tunnel) {
        if (bits & OTHER_MAC) entries.push('mac');
        else if (collected.neighbours && needsNeighbour(target) && !(bits & NEIGHBOUR)) entries.push('neighbour');
        if (collected.fdb && needsFdb(target) && !(bits & (FDB | OTHER_MAC))) entries.push('fdb');
      }
      return entries.map((entry) => ({ peer, range, entry }));
    }

    function gaps(test: (gap: Gap) => boolean, most: number): Gap[] {
      const found: Gap[] = [];
      for (const target of targets) {
        if (found.length >= most) break;
        found.push(...gapsAt(target).filter(test));
      }
      return found;
    }

    return { at, gaps, gapsTo: (peer) => byPeer.get(peer)?.flatMap(gapsAt) ?? [] };
  }

  const incomplete = mesh.filter((at) => at.node.os === 'linux' && !isComplete(at)).map(inspect);
  return incomplete.filter((tables) => tables.gaps(() => true, 1).length > 0);
}

/** The nodes that lack a peer's entry, or hold a wrong one, in a table that was collected. */
export const incompleteTables = memoize((view: ClusterView): IncompleteTables[] => {
  const cni = cniOf(view);
  return cni.routesPerPeer ? cni.families.flatMap((family) => audit(cni, family)) : [];
});
