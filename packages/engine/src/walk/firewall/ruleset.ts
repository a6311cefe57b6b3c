// A node's chains, in every backend. Indexes and compiled rules are kept per chunk and per chain, which nodes share,
// and a rule is compiled only when a packet reaches it.
import {
  type Chunk,
  type CollectedFact,
  type Fact,
  type IpFamily,
  type IpSet,
  type IptablesChain,
  isCollected,
  type NftChain,
  type NftObject,
  type NftSet,
  type NodeFacts,
} from '@podpath/snapshot/wire';
import { memoize, type NodeView } from '../../view/index.ts';
import { addressNumber } from '../ranges.ts';
import type { FirewallBackend, FirewallRuleRef, Hook } from '../types.ts';
import { finder } from './finder.ts';
import { compileIptablesRule } from './iptables/compile.ts';
import { compileNftRule } from './nftables/compile.ts';
import type { Rule } from './rule.ts';

export type Place = Pick<FirewallRuleRef, 'backend' | 'family' | 'table'>;

export interface Chain {
  name: string;
  texts: readonly string[];
  ruleAt(index: number): Rule;
  /** The first rule from `index` on that could match a packet for this destination. */
  nextFor(destination: string, index: number): number;
}

export interface BaseChain {
  place: Place;
  chain: Chain;
  /** A `route` chain can send a local packet another way by changing its mark. */
  type: string;
  priority: number;
  dropsByDefault: boolean;
  /** Finds the chains of its table. */
  sibling(name: string): Chain | undefined;
}

/** Where in the kernel a packet is: the IP stack, a bridge, or the very edge of a device. */
export type Layer = 'ip' | 'bridge' | { device: string | undefined };

const IPTABLES_FACTS = {
  4: { iptables: 'iptables', 'iptables-legacy': 'iptablesLegacy' },
  6: { iptables: 'ip6tables', 'iptables-legacy': 'ip6tablesLegacy' },
} as const;
const IPTABLES_BACKENDS = ['iptables', 'iptables-legacy'] as const;
const TABLE_PRIORITIES = { raw: -300, mangle: -150, nat: -100, filter: 0, security: 50 };

export const SOURCE_NAT_PRIORITY = 100;
export const DESTINATION_NAT_PRIORITY = TABLE_PRIORITIES.nat;

export function natPriority(hook: Hook): number {
  return hook === 'input' || hook === 'postrouting' ? SOURCE_NAT_PRIORITY : DESTINATION_NAT_PRIORITY;
}

const findIptablesChain = finder<IptablesChain>(({ table, name }) => `${table} ${name}`);
const findNftObject = finder<NftObject>(
  ({ kind, family, table, name }) => `${kind === 'chain' ? '' : '@'}${family} ${table} ${name}`,
);
const findIpset = finder<IpSet>(({ name }) => name);

/** kube-proxy has one such rule for each service port. Those for other addresses are passed over, uncompiled. */
const ONE_DESTINATION = /^-d ([\d.]+(?=\/32 )|[\da-f:]+(?=\/128 ))/;

const compiled = memoize((source: IptablesChain | NftChain): Chain => {
  const rules: Rule[] = [];
  const compile = (text: string): Rule => ('kind' in source ? compileNftRule(text, source) : compileIptablesRule(text));
  const ruleAt = (index: number): Rule => {
    rules[index] ??= compile(source.rules[index] ?? '');
    return rules[index];
  };
  const onlyFor = source.rules.map((text) => addressNumber(ONE_DESTINATION.exec(text)?.[1] ?? ''));
  const nextFor = (destination: string, index: number): number => {
    const wanted = addressNumber(destination);
    let next = index;
    while (onlyFor[next] !== undefined && onlyFor[next] !== wanted) next++;
    return next;
  };
  return { name: source.name, texts: source.rules, ruleAt, nextFor };
});

const hookedInChunk = memoize((chunk: Chunk<NftObject>) =>
  chunk.entries.filter(
    (entry): entry is NftChain => entry.kind === 'chain' && entry.hook !== undefined && !entry.dormant,
  ),
);
const hookedChains = memoize((fact: CollectedFact<NftObject>) => fact.chunks.flatMap(hookedInChunk));

function findBaseChains(fact: Fact<IptablesChain>, backend: FirewallBackend, hook: Hook): BaseChain[] {
  return Object.entries(TABLE_PRIORITIES).flatMap(([table, priority]) => {
    const source = findIptablesChain(fact, `${table} ${hook.toUpperCase()}`);
    if (!source?.policy) return [];
    const sibling = (name: string): Chain | undefined => {
      const found = findIptablesChain(fact, `${table} ${name}`);
      return found && compiled(found);
    };
    return {
      place: { backend, table },
      chain: compiled(source),
      type: table === 'mangle' ? 'route' : table,
      priority: table === 'nat' ? natPriority(hook) : priority,
      dropsByDefault: source.policy === 'DROP',
      sibling,
    };
  });
}

const baseChainsFound = memoize((_fact: Fact<IptablesChain>) => new Map<string, BaseChain[]>());

function iptablesChains(fact: Fact<IptablesChain> | undefined, backend: FirewallBackend, hook: Hook): BaseChain[] {
  if (!isCollected(fact) || fact.chunks.length === 0) return [];
  const found = baseChainsFound(fact);
  const key = `${backend} ${hook}`;
  const chains = found.get(key) ?? findBaseChains(fact, backend, hook);
  found.set(key, chains);
  return chains;
}

function isAttached({ family, hook: attachment }: NftChain, layer: Layer, ipFamily: IpFamily, hook: Hook): boolean {
  if (typeof layer === 'object') {
    const devices = attachment?.device?.split(',') ?? [];
    return attachment?.hook === (hook === 'prerouting' ? 'ingress' : 'egress') && devices.includes(layer.device ?? '');
  }
  const families = layer === 'bridge' ? ['bridge'] : ['inet', ipFamily === 4 ? 'ip' : 'ip6'];
  return attachment?.hook === hook && families.includes(family);
}

function nftablesChains(node: NodeView, layer: Layer, ipFamily: IpFamily, hook: Hook): BaseChain[] {
  const fact = node.facts.nftables;
  // iptables-nft keeps its rules in nftables, so a full listing shows them a second time.
  const isRepeat = ({ family, table, name }: NftChain): boolean =>
    family.startsWith('ip') &&
    findIptablesChain(node.facts[IPTABLES_FACTS[ipFamily].iptables], `${table} ${name}`) !== undefined;
  const sources = (isCollected(fact) ? hookedChains(fact) : []).filter(
    (source) => isAttached(source, layer, ipFamily, hook) && !isRepeat(source),
  );
  return sources.map((source) => ({
    place: { backend: 'nftables', family: source.family, table: source.table },
    chain: compiled(source),
    type: source.hook?.type ?? 'filter',
    priority: source.hook?.priority ?? 0,
    dropsByDefault: source.hook?.policy === 'drop',
    sibling: (name) => {
      const found = findNftObject(fact, `${source.family} ${source.table} ${name}`);
      return found?.kind === 'chain' ? compiled(found) : undefined;
    },
  }));
}

/** The chains that can act on a packet at a hook. */
export function baseChains(node: NodeView, layer: Layer, family: IpFamily, hook: Hook): BaseChain[] {
  const backends = layer === 'ip' ? IPTABLES_BACKENDS : [];
  const chains = [
    ...backends.flatMap((backend) => iptablesChains(node.facts[IPTABLES_FACTS[family][backend]], backend, hook)),
    ...nftablesChains(node, layer, family, hook),
  ];
  return chains.filter(({ chain, dropsByDefault }) => chain.texts.length > 0 || dropsByDefault);
}

export function missingRulesets(
  node: NodeView,
  family: IpFamily,
): ('nftables' | `ip${'' | 6}tables${'' | 'Legacy'}`)[] {
  return [...Object.values(IPTABLES_FACTS[family]), 'nftables' as const].filter((fact) => !node.has(fact));
}

/** Whether the collected rules include kube-proxy's list of services. */
export function hasServiceRules(node: NodeView, family: IpFamily): boolean {
  return (
    Object.values(IPTABLES_FACTS[family]).some((fact) => findIptablesChain(node.facts[fact], 'nat KUBE-SERVICES')) ||
    findNftObject(node.facts.nftables, `${family === 4 ? 'ip' : 'ip6'} kube-proxy services`) !== undefined
  );
}

/** Indexes a node's chains before any walk needs them. Looking for one that cannot exist visits every chunk. */
export function indexRules(facts: NodeFacts): void {
  for (const names of Object.values(IPTABLES_FACTS))
    for (const name of Object.values(names)) findIptablesChain(facts[name], '');
  findNftObject(facts.nftables, '');
  if (isCollected(facts.nftables)) hookedChains(facts.nftables);
}

/** The rules of the chain at some place. */
export function rulesOfChain(
  node: NodeView,
  place: Place,
  family: IpFamily,
  name: string,
): readonly string[] | undefined {
  const { backend, table } = place;
  if (backend !== 'nftables')
    return findIptablesChain(node.facts[IPTABLES_FACTS[family][backend]], `${table} ${name}`)?.rules;
  const found = findNftObject(node.facts.nftables, `${place.family} ${table} ${name}`);
  return found?.kind === 'chain' ? found.rules : undefined;
}

export function ipsetNamed(node: NodeView, name: string): IpSet | undefined {
  return findIpset(node.facts.ipsets, name);
}

export function nftSetNamed(node: NodeView, family: string, table: string, name: string): NftSet | undefined {
  const found = findNftObject(node.facts.nftables, `@${family} ${table} ${name}`);
  return found?.kind === 'chain' ? undefined : found;
}
