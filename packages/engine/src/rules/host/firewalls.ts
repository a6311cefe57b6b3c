// Whose rules a node's firewall holds: the cluster's own, or those of a program that manages it for the host.
import {
  type Chunk,
  type CollectedFact,
  entriesOf,
  type Fact,
  type IpFamily,
  type IptablesChain,
  isCollected,
  type NftObject,
  type NodeFacts,
} from '@podpath/snapshot/wire';
import { CNI_FIREWALLS } from '../../cni/index.ts';
import { type ClusterView, distinct, listOf, memoize, type NodeView, type Probe } from '../../view/index.ts';
import type { FirewallBackend } from '../../walk/index.ts';
import { type DropFor, dropsOf, type ProbeDrop, unmeasuredPaths } from '../probe-walks.ts';
import type { FactList } from '../rule.ts';

export type FirewallDrop = DropFor<'firewall'>;
export type IptablesBackend = Exclude<FirewallBackend, 'nftables'>;
export type Owner = 'ufw' | 'firewalld' | 'docker' | 'network-policy' | 'operator';

/** The kubelet writes these with the host's own iptables, whichever backend the rest of the cluster uses. */
const KUBELET_CHAIN = /^KUBE-(FIREWALL|KUBELET-CANARY|IPTABLES-HINT|MARK-DROP)$/;
const FIREWALLD_CHAIN = /^(INPUT|FORWARD)_(ZONES|IN_ZONES|direct)$/;
const SERVICE_CHAIN = /^(KUBE-(SERVICES|EXTERNAL-SERVICES|IPVS-FILTER)|cluster-ips-check|reject-chain)$/;

export interface Tenants {
  kubeProxy: boolean;
  cni: boolean;
  ufw: boolean;
  firewalld: boolean;
  docker: boolean;
}

const TENANTS = ['kubeProxy', 'cni', 'ufw', 'firewalld', 'docker'] as const;

/** By chunk, so that shared chunks are read once, and no node's chains are kept. */
const tenantsInChunk = memoize(({ entries: chains }: Chunk<IptablesChain>): Tenants => {
  const has = (pattern: RegExp): boolean => chains.some(({ name }) => pattern.test(name));
  return {
    kubeProxy: chains.some(
      ({ name }) => name.startsWith('KUBE-') && !KUBELET_CHAIN.test(name) && !CNI_FIREWALLS.chains.test(name),
    ),
    cni: has(CNI_FIREWALLS.chains),
    // ufw leaves its chains behind, empty, when it is disabled.
    ufw: chains.some(({ name, rules }) => /^ufw6?-/.test(name) && rules.length > 0),
    firewalld: has(FIREWALLD_CHAIN),
    docker: has(/^DOCKER/),
  };
});

const tenantsIn = memoize(({ chunks }: CollectedFact<IptablesChain>): Tenants => {
  const all: Tenants = { kubeProxy: false, cni: false, ufw: false, firewalld: false, docker: false };
  for (const found of chunks.map(tenantsInChunk)) for (const tenant of TENANTS) all[tenant] ||= found[tenant];
  return all;
});

const tablesInChunk = memoize(({ entries }: Chunk<NftObject>) => distinct(entries.map(({ table }) => table)));
const nftTablesIn = memoize(({ chunks }: CollectedFact<NftObject>) => distinct(chunks.flatMap(tablesInChunk)));

export function studyTenants({ iptables, ip6tables, iptablesLegacy, ip6tablesLegacy, nftables }: NodeFacts): void {
  for (const fact of [iptables, ip6tables, iptablesLegacy, ip6tablesLegacy]) if (isCollected(fact)) tenantsIn(fact);
  if (isCollected(nftables)) nftTablesIn(nftables);
}

function factOf(
  node: NodeView | undefined,
  backend: IptablesBackend,
  family: IpFamily,
): Fact<IptablesChain> | undefined {
  if (backend === 'iptables') return node?.facts[family === 4 ? 'iptables' : 'ip6tables'];
  return node?.facts[family === 4 ? 'iptablesLegacy' : 'ip6tablesLegacy'];
}

/** This lists 30,000 chains of a busy node afresh, so ask it only of nodes that are suspected. */
export function chainsOf(
  node: NodeView | undefined,
  backend: IptablesBackend,
  family: IpFamily,
): readonly IptablesChain[] | undefined {
  return entriesOf(factOf(node, backend, family));
}

/** Who has chains in a backend. Undefined if it was not collected. */
export function tenantsOf(node: NodeView | undefined, backend: IptablesBackend, family: IpFamily): Tenants | undefined {
  const fact = factOf(node, backend, family);
  return isCollected(fact) ? tenantsIn(fact) : undefined;
}

export function hasNftTable(node: NodeView | undefined, pattern: RegExp): boolean {
  const fact = node?.facts.nftables;
  return isCollected(fact) && nftTablesIn(fact).some((table) => pattern.test(table));
}

export function ownerOf(view: ClusterView, drop: FirewallDrop): Owner {
  if (CNI_FIREWALLS.policyTables.includes(drop.table) || CNI_FIREWALLS.policyChains.test(drop.chain))
    return 'network-policy';
  if (drop.backend === 'nftables') return drop.table === 'firewalld' ? 'firewalld' : 'operator';
  const tenants = tenantsOf(view.node(drop.node), drop.backend, drop.packet.family);
  const byPolicy = drop.rule === undefined;
  if (drop.path.some((chain) => chain.startsWith('ufw')) || (byPolicy && tenants?.ufw)) return 'ufw';
  if (tenants?.firewalld && drop.table === 'filter') return 'firewalld';
  const byDocker = drop.chain.startsWith('DOCKER') || (byPolicy && drop.hook === 'forward' && tenants?.docker);
  return byDocker ? 'docker' : 'operator';
}

/** Such as `the policy of chain FORWARD in iptables table filter`. */
export function placeOf({ backend, family, table, chain, rule }: FirewallDrop): string {
  const where = `chain ${chain} in ${backend} table ${family ? `${family} ${table}` : table}`;
  return rule === undefined ? `the policy of ${where}` : `the rule \`${rule}\` of ${where}`;
}

export function dropText(drop: FirewallDrop): string {
  const { protocol, source, destination, destinationPort } = drop.packet;
  const traffic = drop.tunnel ? `the tunnel's ${protocol} packets` : `${protocol} packets`;
  const port = destinationPort === undefined ? '' : ` port ${destinationPort}`;
  const way = drop.path.length > 1 ? ` They get there by ${drop.path.join(' > ')}.` : '';
  const origin = drop.policies ? ` It enforces ${listOf(drop.policies)}.` : '';
  return `On ${drop.node}, ${placeOf(drop)} ${drop.action}s ${traffic} from ${source} to ${destination}${port}.${way}${origin}`;
}

export function holdsSameRule(node: NodeView | undefined, drop: FirewallDrop): boolean {
  const { backend, table, chain, rule } = drop;
  const chains = backend === 'nftables' ? node?.entries('nftables') : chainsOf(node, backend, drop.packet.family);
  const same = chains?.find((candidate) => candidate.table === table && candidate.name === chain);
  if (!same || !('rules' in same)) return false;
  const policy = 'kind' in same ? same.hook?.policy : same.policy;
  return rule === undefined ? policy?.toLowerCase() === 'drop' : same.rules.some((text) => rule.endsWith(text));
}

/**
 * Where firewalls drop failing probes. kube-proxy's refusal of a service without endpoints is not the firewall's doing.
 * A path that no probe tried counts only if every step before the drop is known.
 */
export function firewallDrops(view: ClusterView, failing: readonly Probe[]): ProbeDrop<'firewall'>[] {
  const presumed = dropsOf(view, unmeasuredPaths(view), 'firewall').filter(
    ({ drop }) => !drop.afterUnknown && ownerOf(view, drop) !== 'network-policy',
  );
  return [...dropsOf(view, failing, 'firewall'), ...presumed].filter(({ drop }) => !SERVICE_CHAIN.test(drop.chain));
}

/** Whether a drop is in an iptables backend that the cluster's own programs do not write to. */
export function isInStrayBackend(view: ClusterView, { node: name, backend, packet }: FirewallDrop): boolean {
  if (backend === 'nftables') return false;
  const node = view.node(name);
  const here = tenantsOf(node, backend, packet.family);
  const there = tenantsOf(node, backend === 'iptables' ? 'iptables-legacy' : 'iptables', packet.family);
  if (there?.cni && !here?.cni) return true;
  if (here?.kubeProxy || here?.cni) return false;
  return (
    there?.kubeProxy === true ||
    (backend === 'iptables-legacy' &&
      [/^kube-proxy/, CNI_FIREWALLS.nftTables].some((table) => hasNftTable(node, table)))
  );
}

/** Every fact that holds firewall rules. */
export const FIREWALLS: FactList = { node: ['iptables', 'ip6tables', 'iptablesLegacy', 'ip6tablesLegacy', 'nftables'] };
