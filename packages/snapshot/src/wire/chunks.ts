// Each of N nodes holds N peer entries, nearly the same on every node. Cutting those tables into buckets by the hash
// of each entry's key gives nodes the same chunks, and lets one joining node change one chunk of each table.
// How a fact is cut is the sender's choice: readers rely only on the hashes, and on order within a chunk.
import { createHash } from 'node:crypto';
import type { ClusterEntries } from './cluster-facts.ts';
import type { NodeEntries } from './node-facts.ts';
import type { FactRef, Manifest, WireChunk } from './report.ts';
import { type Chunk, type Collected, type Fact, type Facts, isCollected } from './state.ts';

/** Smaller buckets make a change cheaper to send, and the list of hashes longer. */
const ENTRIES_PER_CHUNK = 48;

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
type BucketKey<Entry> = (entry: Entry) => string | undefined;

const byChain = (chain: { table: string; name: string }): string => `${chain.table} ${chain.name}`;
const byObjectName = (object: { namespace: string; name: string }): string => `${object.namespace}/${object.name}`;
const byPeerRoute: BucketKey<AllEntries['routes']> = (route) =>
  route.gateway && !route.destination.endsWith('/0') ? route.destination : undefined;

/** Entries without a key are particular to their node. They stay together, and out of the shared buckets. */
const BUCKET_KEYS: { [Name in keyof AllEntries]?: BucketKey<AllEntries[Name]> } = {
  routes: byPeerRoute,
  routes6: byPeerRoute,
  neighbours: (neighbour) => (neighbour.state === 'PERMANENT' ? neighbour.address : undefined),
  fdb: (entry) => (entry.destination ? entry.mac : undefined),
  ipcache: (entry) => (entry.endpoint ? entry.prefix : undefined),
  tunnelMap: (entry) => entry.address,
  wireguardPeers: (peer) => peer.publicKey,
  iptables: byChain,
  ip6tables: byChain,
  iptablesLegacy: byChain,
  ip6tablesLegacy: byChain,
  nftables: byChain,
  ipsets: (set) => set.name,
  ipvs: (service) => service.address,
  hnsEndpoints: (endpoint) => endpoint.id,
  hnsLoadBalancers: (balancer) => balancer.id,
  nodes: (node) => node.name,
  pods: byObjectName,
  services: byObjectName,
  endpointSlices: byObjectName,
  namespaces: (namespace) => namespace.name,
  policies: (policy) => `${policy.namespace ?? ''}/${policy.name}`,
  workloads: byObjectName,
  cniResources: (resource) => `${resource.kind}/${resource.name}`,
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

function splitIntoBuckets<Entry>(entries: readonly Entry[], keyOf: BucketKey<Entry> | undefined): Entry[][] {
  const own: Entry[] = [];
  const keyed: { key: string; entry: Entry }[] = [];
  for (const entry of entries) {
    const key = keyOf?.(entry);
    if (key === undefined) own.push(entry);
    else keyed.push({ key, entry });
  }
  // Kernels list entries in their own order. The sort is stable, so entries that share a key keep theirs.
  keyed.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)));
  const count = 2 ** Math.max(0, Math.ceil(Math.log2(keyed.length / ENTRIES_PER_CHUNK)));
  const buckets = Array.from({ length: count }, (): Entry[] => []);
  for (const { key, entry } of keyed) buckets[spread(key) % count]?.push(entry);
  return [own, ...buckets].filter((bucket) => bucket.length > 0);
}

export function toWireChunk(fact: string, entries: readonly unknown[]): WireChunk {
  return { fact, json: JSON.stringify(entries) };
}

export function chunkEntries<Entry>(fact: string, entries: readonly Entry[]): Chunk<Entry>[] {
  const keyOf = BUCKET_KEYS[fact as keyof AllEntries] as BucketKey<Entry> | undefined;
  return splitIntoBuckets(entries, keyOf).map((bucket) => ({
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
