// Reads where kube-proxy's rules send each service, in iptables, nftables and IPVS.
// Each chunk is read once, and nodes share most chunks. A rule set's digest ignores the order of its rules and all that
// other programs wrote, so nodes that agree on every service have one digest and need one comparison between them.
import {
  type Chunk,
  type CollectedFact,
  type Fact,
  type IpFamily,
  type IptablesChain,
  type IpvsService,
  isCollected,
  type NftObject,
  type NodeFacts,
  shortHash,
} from '@podpath/snapshot/wire';
import { memoize } from '../../view/index.ts';

/** What one chain does with a packet. A backend is written as `backendKey` writes it. */
export interface Hop {
  jumps: string[];
  backends: string[];
  /** It translates in a way that this file cannot read. */
  isOpaque?: true;
}

/** The service rules within one chunk. */
export interface TablePart {
  /** The chain that takes each frontend. */
  readonly frontends: Map<string, string>;
  readonly hops: Map<string, Hop>;
  readonly digest: number;
  readonly hasFrontends: boolean;
}

type Routing = Pick<TablePart, 'frontends' | 'hops'>;
type Read<Entry> = (entries: readonly Entry[]) => Routing;

export interface ServiceTable {
  digest: string;
  parts: readonly TablePart[];
}

export const frontendKey = (address: string, protocol: string, port: number | string): string =>
  `${address} ${protocol} ${port}`;
export const nodePortKey = (family: IpFamily, protocol: string, port: number | string): string =>
  frontendKey(`node${family}`, protocol, port);
export const backendKey = (address: string, port: number | string): string =>
  address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;

const SERVICE_CHAIN = /^KUBE-(SVC|SVL|SEP|EXT|FW|XLB)-/;
const NFT_SERVICE_CHAIN = /^(service|endpoint|external)-[A-Z\d]{8}-/;
const NFT_FRONTEND = /^(?:(\S+) \. )?(tcp|udp|sctp) \. (\d+)\b.*: (?:goto|jump) (\S+)$/;
/** Sums of this many values stay exact in a double, with room to spare. */
const DIGEST_RANGE = 2 ** 40;

function digestOf({ frontends, hops }: Routing): number {
  const lines = [
    ...[...frontends].map((frontend) => frontend.join(' ')),
    ...[...hops].map(([name, { jumps, backends }]) => [name, ...jumps.toSorted(), ...backends.toSorted()].join(' ')),
  ];
  const hashOf = (line: string): number => Buffer.from(shortHash(line), 'base64url').readUIntBE(0, 5);
  return lines.reduce((sum, line) => (sum + hashOf(line)) % DIGEST_RANGE, 0);
}

/** It keeps only its digest. The rest lives as long as the chunk's entries, which the store may let go of. */
class Part<Entry> implements TablePart {
  readonly digest: number;
  readonly hasFrontends: boolean;
  readonly #chunk: Chunk<Entry>;
  readonly #read: Read<Entry>;

  constructor(chunk: Chunk<Entry>, read: Read<Entry>) {
    this.#chunk = chunk;
    this.#read = read;
    this.digest = digestOf(this);
    this.hasFrontends = this.frontends.size > 0;
  }

  get frontends(): Map<string, string> {
    return this.#read(this.#chunk.entries).frontends;
  }

  get hops(): Map<string, Hop> {
    return this.#read(this.#chunk.entries).hops;
  }
}

function optionIn(rule: string, pattern: RegExp): string | undefined {
  return pattern.exec(rule)?.[1];
}

function iptablesReader(family: IpFamily): Read<IptablesChain> {
  return (entries) => {
    const [frontends, hops] = [new Map<string, string>(), new Map<string, Hop>()];
    const targetOf = (rule: string): string[] => {
      const target = optionIn(rule, / ?-j (KUBE-\S+)$/);
      return target && SERVICE_CHAIN.test(target) ? [target] : [];
    };
    for (const { name, rules } of entries.filter(({ table }) => table === 'nat')) {
      if (SERVICE_CHAIN.test(name)) {
        const backends = rules.flatMap((rule) => optionIn(rule, /-j DNAT --to-destination (\S+)/) ?? []);
        hops.set(name, { jumps: rules.flatMap(targetOf), backends });
      }
      if (name !== 'KUBE-SERVICES' && name !== 'KUBE-NODEPORTS') continue;
      for (const rule of rules) {
        const [target] = targetOf(rule);
        const [protocol, port] = [optionIn(rule, /(?:^| )-p (\w+)/), optionIn(rule, /--dport (\d+)/)];
        if (!target || !protocol || !port) continue;
        const address = optionIn(rule, /(?:^| )-d ([\da-f.:]+)/) ?? '';
        const isNodePort = name === 'KUBE-NODEPORTS';
        frontends.set(isNodePort ? nodePortKey(family, protocol, port) : frontendKey(address, protocol, port), target);
      }
    }
    return { frontends, hops };
  };
}

function nftHop(rules: readonly string[], qualify: (chain: string) => string): Hop {
  const all = (pattern: RegExp, lines: readonly string[]): string[] =>
    lines.flatMap((line) => [...line.matchAll(pattern)].map(([, value = '']) => value));
  const translations = rules.filter((rule) => /\bdnat\b/.test(rule));
  const backends = all(/\bdnat (?:ip6? )?to (\S+:\d+)(?: |$)/g, translations);
  const jumps = all(/\b(?:goto|jump) ([^\s,]+)/g, rules).filter((chain) => NFT_SERVICE_CHAIN.test(chain));
  return { jumps: jumps.map(qualify), backends, ...(backends.length < translations.length && { isOpaque: true }) };
}

const readNftables: Read<NftObject> = (entries) => {
  const [frontends, hops] = [new Map<string, string>(), new Map<string, Hop>()];
  for (const object of entries.filter(({ table, dormant }) => table === 'kube-proxy' && !dormant)) {
    // The tables of the two families give their chains the same names.
    const qualify = (chain: string): string => `${object.family} ${chain}`;
    if (object.kind === 'chain') {
      if (NFT_SERVICE_CHAIN.test(object.name)) hops.set(qualify(object.name), nftHop(object.rules, qualify));
    } else if (object.name === 'service-ips' || object.name === 'service-nodeports') {
      for (const element of object.elements) {
        const [, address, protocol, port, chain] = NFT_FRONTEND.exec(element) ?? [];
        if (!protocol || !port || !chain) continue;
        const family = object.family === 'ip6' ? 6 : 4;
        const key = address ? frontendKey(address, protocol, port) : nodePortKey(family, protocol, port);
        frontends.set(key, qualify(chain));
      }
    }
  }
  return { frontends, hops };
};

const readIpvs: Read<IpvsService> = (entries) => {
  const [frontends, hops] = [new Map<string, string>(), new Map<string, Hop>()];
  for (const { address, protocol, port, backends } of entries) {
    const key = frontendKey(address, protocol, port);
    frontends.set(key, key);
    // A backend of weight 0 only finishes its open connections.
    const active = backends.filter(({ weight }) => weight > 0);
    hops.set(key, { jumps: [], backends: active.map((backend) => backendKey(backend.address, backend.port)) });
  }
  return { frontends, hops };
};

function tableReader<Entry>(read: Read<Entry>): (fact?: Fact<Entry>) => ServiceTable[] {
  const remembered = memoize(read);
  const partOf = memoize((chunk: Chunk<Entry>): TablePart | undefined => {
    const { frontends, hops } = remembered(chunk.entries);
    return frontends.size + hops.size > 0 ? new Part(chunk, remembered) : undefined;
  });
  const tableOf = memoize((fact: CollectedFact<Entry>): ServiceTable[] => {
    const parts = fact.chunks.map(partOf).filter((part) => part !== undefined);
    const digest = String(parts.reduce((sum, part) => (sum + part.digest) % DIGEST_RANGE, 0));
    return parts.some(({ hasFrontends }) => hasFrontends) ? [{ digest, parts }] : [];
  });
  return (fact) => (isCollected(fact) ? tableOf(fact) : []);
}

const fromIptables = tableReader(iptablesReader(4));
const fromIp6tables = tableReader(iptablesReader(6));
const fromNftables = tableReader(readNftables);
const fromIpvs = tableReader(readIpvs);

/** Each of a node's rule sets that holds any service. After a change of mode, there may be a stale one among them. */
export const serviceTablesIn = memoize((facts: NodeFacts): ServiceTable[] => [
  ...[facts.iptables, facts.iptablesLegacy].flatMap(fromIptables),
  ...[facts.ip6tables, facts.ip6tablesLegacy].flatMap(fromIp6tables),
  ...fromNftables(facts.nftables),
  ...fromIpvs(facts.ipvs),
]);
