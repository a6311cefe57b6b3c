// Look-ups in the tables that grow with the cluster. Indexes are kept per chunk, so nodes share them and N tables of
// N entries are never expanded.
import {
  type Chunk,
  type CollectedFact,
  type Fact,
  type FdbEntry,
  isCollected,
  type Neighbour,
  type NodeFacts,
  type Route,
} from '@podpath/snapshot/wire';
import { type Cidr, maskTo, parseCidr } from './ip.ts';
import { groupBy } from './lists.ts';
import { memoize } from './memo.ts';

/** Prefix length, then first address. */
type RouteIndex = Map<number, Map<bigint | undefined, Route[]>>;

const routeIndex = memoize((chunk: Chunk<Route>): RouteIndex => {
  const index: RouteIndex = new Map();
  for (const [length, routes] of groupBy(chunk.entries, (route) => parseCidr(route.destination)?.length)) {
    if (length === undefined) continue;
    const byAddress = groupBy(routes, (route) => parseCidr(route.destination)?.value);
    index.set(length, byAddress);
  }
  return index;
});
const neighbourIndex = memoize((chunk: Chunk<Neighbour>) => groupBy(chunk.entries, (entry) => entry.address));
const fdbIndex = memoize((chunk: Chunk<FdbEntry>) => groupBy(chunk.entries, (entry) => entry.mac));

export function indexTables({ routes, routes6 }: NodeFacts): void {
  for (const fact of [routes, routes6]) if (isCollected(fact)) for (const chunk of fact.chunks) routeIndex(chunk);
}

/** Several times the addresses that one node's probes involve. */
const MOST_REMEMBERED_LOOKUPS = 500;
const lookupsIn = memoize((_fact: CollectedFact<Route>) => new Map<Cidr, readonly Route[]>());

function findCovering(fact: CollectedFact<Route>, target: Cidr): Route[] {
  const found: [length: number, route: Route][] = [];
  const starts: bigint[] = [];
  for (const chunk of fact.chunks) {
    for (const [length, byAddress] of routeIndex(chunk)) {
      if (length > target.length) continue;
      starts[length] ??= maskTo(target, length);
      for (const route of byAddress.get(starts[length]) ?? []) found.push([length, route]);
    }
  }
  found.sort(([lengthA, a], [lengthB, b]) => lengthB - lengthA || (a.metric ?? 0) - (b.metric ?? 0));
  return found.map(([, route]) => route);
}

/** The routes of every table that cover an address or range: longest prefix first, then lowest metric. */
export function routesCovering(fact: Fact<Route> | undefined, addressOrRange: string): readonly Route[] | undefined {
  const target = parseCidr(addressOrRange);
  if (!isCollected(fact) || !target) return undefined;
  const lookups = lookupsIn(fact);
  const routes = lookups.get(target) ?? findCovering(fact, target);
  if (lookups.size >= MOST_REMEMBERED_LOOKUPS) lookups.clear();
  lookups.set(target, routes);
  return routes;
}

export function neighboursAt(fact: Fact<Neighbour> | undefined, address: string): Neighbour[] | undefined {
  return isCollected(fact) ? fact.chunks.flatMap((chunk) => neighbourIndex(chunk).get(address) ?? []) : undefined;
}

export function fdbEntriesFor(fact: Fact<FdbEntry> | undefined, mac: string): FdbEntry[] | undefined {
  return isCollected(fact) ? fact.chunks.flatMap((chunk) => fdbIndex(chunk).get(mac) ?? []) : undefined;
}
