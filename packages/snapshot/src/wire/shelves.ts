// Which entries of a fact belong together. What all nodes share must not mix with what one node has, or no two nodes
// would have a chunk in common; and what changes together should lie together, so that a change rewrites one chunk.
import type { IptablesChain, NftObject } from './firewall-facts.ts';
import { inOneOrder } from './rule-order.ts';

/**
 * Each shelf is cut into chunks of its own, of about this many entries. Smaller chunks make a change cheaper to send and
 * to store, and the list of hashes longer. Chunks are listed in this order.
 */
export const ENTRIES_PER_CHUNK = {
  /** Particular to the node, and few. They keep their order. */
  own: Number.POSITIVE_INFINITY,
  shared: 48,
  podDevices: 48,
  podChains: 16,
  /** So long that each is a chunk. */
  lists: 1,
  services: 48,
};

export type Shelf = keyof typeof ENTRIES_PER_CHUNK;

export interface Shelved<Entry> {
  entry: Entry;
  shelf: Shelf;
  /** Entries with one key lie in one chunk. */
  key: string;
  /** Orders the entries of one key. Without it they keep their order. */
  name?: string;
}

export type Shelver<Entry> = (entries: readonly Entry[]) => Shelved<Entry>[];

/** A chain or set with more lines than this would make its neighbours' changes costly. */
const LONG_LIST = 200;
/** A service with more chains than this is spread over the shelf, so that one endpoint's change is not the whole's. */
const MOST_CHAINS_TOGETHER = 64;

/** What Calico, kube-router, the portmap plugin and a `Local` traffic policy write for the pods of one node. */
const POD_CHAIN =
  /^(?:filter-)?cali-(?:[ft]w|sm|pr?[io]|g[io]|(?:from|to)-wl-dispatch)\b-?(.*)|^KUBE-(?:POD-FW|NWPLCY|SVL)-(.*)|^CNI-(?:DN-|SN-)?([0-9a-f]{12}.*)|^local-[A-Z\d]{8}-(.*)/;
const IPTABLES_SERVICE = /^KUBE-(?:SVC|EXT|FW|XLB)-(.*)/;
const IPTABLES_ENDPOINT = /(?:^| )-j (KUBE-SEP-\w+)$/;
const NFT_SERVICE = /^(?:service|endpoint|external|firewall)-[A-Z\d]{8}-(.*?)(?:__.*)?$/;

/** The host's end of a pod's link, as the bridge plugin, Calico, Cilium, AWS, Azure and GKE name it. */
export function isPodDevice(name: string | undefined): boolean {
  return /^(veth|cali|lxc(?!br|_)|eni|azv|gke)/.test(name ?? '');
}

/** Entries without a key are the node's own. Those of its pods' devices leave them once they are many. */
export function byKey<Entry>(
  keyOf: (entry: Entry) => string | undefined,
  podKeyOf: (entry: Entry) => string | undefined = () => undefined,
): Shelver<Entry> {
  return (entries) => {
    const hasManyPods = entries.filter((entry) => podKeyOf(entry) !== undefined).length > ENTRIES_PER_CHUNK.podDevices;
    return entries.map((entry) => {
      const [key, podKey] = [keyOf(entry), hasManyPods ? podKeyOf(entry) : undefined];
      if (key !== undefined) return { entry, shelf: 'shared', key };
      return podKey === undefined ? { entry, shelf: 'own', key: '' } : { entry, shelf: 'podDevices', key: podKey };
    });
  };
}

type Place = Pick<Shelved<unknown>, 'shelf' | 'key'>;

function placeOfPodChain(name: string): Place | undefined {
  const match = POD_CHAIN.exec(name);
  return match ? { shelf: 'podChains', key: match.slice(1).join('') } : undefined;
}

function placeOfService(name: string, pattern: RegExp): Place | undefined {
  const key = pattern.exec(name)?.[1];
  return key === undefined ? undefined : { shelf: 'services', key };
}

function shelveChains<Entry>(chains: { entry: Entry; name: string; lines: number; place?: Place }[]): Shelved<Entry>[] {
  const sizes = new Map<string, number>();
  for (const { place } of chains) if (place) sizes.set(place.key, (sizes.get(place.key) ?? 0) + 1);
  return chains.map(({ entry, name, lines, place }) => {
    if (lines > LONG_LIST) return { entry, shelf: 'lists', key: name };
    if (!place) return { entry, shelf: 'shared', key: name };
    const key = (sizes.get(place.key) ?? 0) > MOST_CHAINS_TOGETHER ? name : place.key;
    return { entry, shelf: place.shelf, key, name };
  });
}

export const shelveIptables: Shelver<IptablesChain> = (chains) => {
  const placeOf = (name: string): Place | undefined => placeOfService(name, IPTABLES_SERVICE) ?? placeOfPodChain(name);
  // An endpoint's chain has a hash for a name, so only the chain that jumps to it tells whose it is.
  const endpoints = new Map<string, Place>();
  for (const { name, rules } of chains) {
    const place = /^KUBE-SV[CL]-/.test(name) ? placeOf(name) : undefined;
    if (!place) continue;
    for (const rule of rules) {
      const endpoint = IPTABLES_ENDPOINT.exec(rule)?.[1];
      if (endpoint && (place.shelf === 'services' || !endpoints.has(endpoint))) endpoints.set(endpoint, place);
    }
  }
  return shelveChains(
    chains.map((chain) => {
      const rules = inOneOrder(chain.name, chain.rules);
      return {
        entry: rules === chain.rules ? chain : { ...chain, rules },
        name: `${chain.table} ${chain.name}`,
        lines: rules.length,
        place: endpoints.get(chain.name) ?? placeOf(chain.name),
      };
    }),
  );
};

export const shelveNftables: Shelver<NftObject> = (objects) =>
  shelveChains(
    objects.map((object) => ({
      entry: object,
      name: `${object.table} ${object.name} ${object.family} ${object.kind}`,
      lines: (object.kind === 'chain' ? object.rules : object.elements).length,
      place: placeOfService(object.name, NFT_SERVICE) ?? placeOfPodChain(object.name),
    })),
  );
