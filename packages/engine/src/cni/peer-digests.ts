// Every node holds nearly the same peer entries: all but its own. So a table's digest plus the digest of the node's own
// entries is the same on all nodes that agree, and one of them can be read for the rest. Digests are sums, so they do
// not depend on order or on how a table was cut, and they are remembered for as long as a chunk lives.
import {
  type Chunk,
  type CollectedFact,
  type FdbEntry,
  isCollected,
  type Neighbour,
  type NodeFacts,
  type Route,
} from '@podpath/snapshot/wire';
import { memoize } from '../view/index.ts';
import { knownDevice } from './known.ts';

/** Two 32-bit FNV-1a style hashes, joined into a number that stays exact when two are added. */
const MODULUS = 2 ** 52;

function hash(text: string): number {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(high ^ code, 0x85ebca6b);
    high ^= high >>> 15;
  }
  return (high >>> 12) * 2 ** 32 + ((low ^ (low >>> 16)) >>> 0);
}

const add = (a: number, b: number): number => (a + b) % MODULUS;

export type Digest<Entry> = (fact: CollectedFact<Entry>, own: readonly Entry[]) => number;

/** `keyOf` gives all that matters of a peer's entry, and nothing for an entry that cannot be one. */
function digestOf<Entry>(keyOf: (entry: Entry) => string | undefined): Digest<Entry> {
  const ofEntries = (entries: readonly Entry[]): number =>
    entries.reduce((sum, entry) => {
      const key = keyOf(entry);
      return key === undefined ? sum : add(sum, hash(key));
    }, 0);
  const ofChunk = memoize((chunk: Chunk<Entry>) => ofEntries(chunk.entries));
  const ofFact = memoize((fact: CollectedFact<Entry>) =>
    fact.chunks.reduce((sum, chunk) => add(sum, ofChunk(chunk)), 0),
  );
  return (fact, own) => add(ofFact(fact), ofEntries(own));
}

export const routeDigest = digestOf<Route>(({ destination, gateway, device, nextHops, table, type }) => {
  if (table !== undefined || type !== undefined || destination.endsWith('/0')) return undefined;
  // Cilium routes every range, the node's own too, via the node's own router.
  if (device === 'cilium_host') return gateway && destination;
  // kube-router gives each peer a tunnel device, whose routes need no gateway.
  if (knownDevice(device)?.each === 'peer') return destination;
  return gateway || nextHops ? `${destination} ${gateway} ${device}` : undefined;
});

export const neighbourDigest = digestOf<Neighbour>(({ address, device, mac, state }) =>
  state === 'PERMANENT' || knownDevice(device)?.kind === 'vxlan' ? `${address} ${device} ${mac}` : undefined,
);

export const fdbDigest = digestOf<FdbEntry>(
  ({ mac, device, destination }) => destination && `${mac} ${device} ${destination}`,
);

export function digestTables({ routes, routes6, neighbours, fdb }: NodeFacts): void {
  for (const fact of [routes, routes6]) if (isCollected(fact)) routeDigest(fact, []);
  if (isCollected(neighbours)) neighbourDigest(neighbours, []);
  if (isCollected(fdb)) fdbDigest(fdb, []);
}
