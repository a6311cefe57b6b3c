// Each of N nodes holds N peer entries, nearly the same on every node. Cutting those tables into buckets by the hash
// of each entry's key gives nodes the same chunks, and lets one joining node change one chunk of each table.
// How a fact is cut is the sender's choice: readers rely only on the hashes, and on order within a chunk.
import { createHash } from 'node:crypto';
import type { ClusterEntries } from './cluster-facts.ts';
import type { NodeEntries } from './node-facts.ts';
import type { FactRef, Manifest, WireChunk } from './report.ts';
import {
  byKey,
  ENTRIES_PER_CHUNK,
  isPodDevice,
  type Shelved,
  type Shelver,
  shelveIptables,
  shelveNftables,
} from './shelves.ts';
import { type Chunk, type Collected, type Fact, type Facts, isCollected } from './state.ts';

export { isPodDevice };

/** The facts that hold firewall rules: on a busy node, megabytes. */
export const RULE_SET_FACTS: readonly string[] = [
  'iptables',
  'ip6tables',
  'iptablesLegacy',
  'ip6tablesLegacy',
  'nftables',
  'ipsets',
];

type AllEntries = NodeEntries & ClusterEntries;

const noKey = (): undefined => undefined;
const ifPodDevice = (device: string | undefined): string | undefined => (isPodDevice(device) ? device : undefined);
const byObjectName = <Named extends { namespace: string; name: string }>(object: Named): string =>
  `${object.namespace}/${object.name}`;
/** Routes to one destination share a key, because their order can decide between them. */
const shelveRoutes = byKey<AllEntries['routes']>(
  ({ gateway, destination }) => (gateway && !destination.endsWith('/0') ? destination : undefined),
  ({ gateway, destination, device }) => (!gateway && isPodDevice(device) ? destination : undefined),
);

const SHELVERS: { [Name in keyof AllEntries]?: Shelver<AllEntries[Name]> } = {
  links: byKey(noKey, ({ name }) => ifPodDevice(name)),
  addresses: byKey(noKey, ({ device }) => ifPodDevice(device)),
  routes: shelveRoutes,
  routes6: shelveRoutes,
  neighbours: byKey((neighbour) => (neighbour.state === 'PERMANENT' ? neighbour.address : undefined)),
  fdb: byKey((entry) => (entry.destination ? entry.mac : undefined)),
  ipcache: byKey((entry) => (entry.endpoint ? entry.prefix : undefined)),
  tunnelMap: byKey((entry) => entry.address),
  wireguardPeers: byKey((peer) => peer.publicKey),
  iptables: shelveIptables,
  ip6tables: shelveIptables,
  iptablesLegacy: shelveIptables,
  ip6tablesLegacy: shelveIptables,
  nftables: shelveNftables,
  ipsets: byKey((set) => set.name),
  ipvs: byKey((service) => service.address),
  hnsEndpoints: byKey((endpoint) => endpoint.id),
  hnsLoadBalancers: byKey((balancer) => balancer.id),
  nodes: byKey((node) => node.name),
  pods: byKey(byObjectName),
  services: byKey(byObjectName),
  endpointSlices: byKey(byObjectName),
  namespaces: byKey((namespace) => namespace.name),
  policies: byKey((policy) => `${policy.namespace ?? ''}/${policy.name}`),
  workloads: byKey(byObjectName),
  cniResources: byKey((resource) => `${resource.kind}/${resource.name}`),
};

/** 128 bits of SHA-256, as base64url. */
export function shortHash(text: string): string {
  return createHash('sha256').update(text).digest().toString('base64url', 0, 16);
}

/** The fact's name is hashed too, so a chunk that was validated as one fact cannot be passed off as another. */
export function chunkHash({ fact, json }: WireChunk): string {
  return shortHash(`${fact}\n${json}`);
}

export function manifestDigest(manifest: Manifest): string {
  const line = ([name, ref]: [string, FactRef]): string =>
    `${name} ${Array.isArray(ref) ? ref.join(',') : `!${ref.notCollected}`}`;
  return shortHash(Object.entries(manifest).map(line).sort().join('\n'));
}

/** FNV-1a, folded so that the low bits are well mixed. */
function spread(key: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
  return (hash ^ (hash >>> 16)) >>> 0;
}

const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

function splitIntoBuckets<Entry>(shelved: Shelved<Entry>[], entriesPerChunk: number): Entry[][] {
  // Kernels list entries in their own order. The sort is stable, so entries that share a key and a name keep theirs.
  shelved.sort((a, b) => compare(a.key, b.key) || compare(a.name ?? '', b.name ?? ''));
  if (entriesPerChunk === 1) return shelved.map(({ entry }) => [entry]);
  const count = 2 ** Math.max(0, Math.ceil(Math.log2(shelved.length / entriesPerChunk)));
  const buckets = Array.from({ length: count }, (): Entry[] => []);
  for (const { key, entry } of shelved) buckets[spread(key) % count]?.push(entry);
  return buckets.filter((bucket) => bucket.length > 0);
}

function cut<Entry>(fact: string, entries: readonly Entry[]): Entry[][] {
  const shelve = (SHELVERS[fact as keyof AllEntries] ?? byKey(noKey)) as Shelver<Entry>;
  const shelved = shelve(entries);
  return Object.entries(ENTRIES_PER_CHUNK).flatMap(([name, size]) =>
    splitIntoBuckets(
      shelved.filter(({ shelf }) => shelf === name),
      size,
    ),
  );
}

export function toWireChunk(fact: string, entries: readonly unknown[]): WireChunk {
  return { fact, json: JSON.stringify(entries) };
}

export function chunkEntries<Entry>(fact: string, entries: readonly Entry[]): Chunk<Entry>[] {
  return cut(fact, entries).map((bucket) => ({
    hash: chunkHash(toWireChunk(fact, bucket)),
    entries: bucket,
  }));
}

export function chunkFacts<Entries>(collected: Collected<Entries>): Facts<Entries> {
  const facts = Object.entries(collected)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, Array.isArray(value) ? { chunks: chunkEntries(name, value) } : value]);
  return Object.fromEntries(facts);
}

/** The manifest of some facts. Their chunks are added to `chunks`, by hash. */
export function toManifest<Entries>(facts: Facts<Entries>, chunks: Map<string, WireChunk>): Manifest {
  const manifest: Manifest = {};
  for (const [name, fact] of Object.entries(facts) as [string, Fact<unknown>][]) {
    if (!isCollected(fact)) {
      manifest[name] = fact;
      continue;
    }
    manifest[name] = fact.chunks.map((chunk) => chunk.hash);
    for (const { hash, entries } of fact.chunks) if (!chunks.has(hash)) chunks.set(hash, toWireChunk(name, entries));
  }
  return manifest;
}
