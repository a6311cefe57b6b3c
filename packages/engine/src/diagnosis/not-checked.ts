import { type ClusterEntries, type NodeEntries, PROBE_KINDS } from '@podpath/snapshot/wire';
import { type Cni, cniOf, enforcerOf } from '../cni/index.ts';
import type { NotChecked } from '../finding.ts';
import { RULES } from '../rules/graph.ts';
import { type ClusterView, distinct, groupBy, listOf, type NodeView, noted } from '../view/index.ts';
import type { Causes } from './causes.ts';
import { factsOf } from './facts.ts';

/** The command that shows each fact, and the file that a capture keeps it in. */
const LINUX_SOURCES: Partial<Record<keyof NodeEntries, string>> = {
  links: 'ip -d link > ip-link',
  addresses: 'ip addr > ip-addr',
  routes: 'ip route show table all > ip-route',
  rules: 'ip rule > ip-rule',
  neighbours: 'ip neigh > ip-neigh',
  fdb: 'bridge fdb > bridge-fdb',
  sysctls: 'sysctl -a > sysctl',
  iptables: 'iptables-save > iptables-save',
  iptablesLegacy: 'iptables-legacy-save > iptables-legacy-save',
  nftables: 'nft list ruleset > nft-ruleset',
  offloads: 'ethtool -k DEVICE > ethtool-k.DEVICE',
  drivers: 'ethtool -i DEVICE > ethtool-i.DEVICE',
  sockets: 'ss -lntu > ss',
  cniFiles: 'cp -r /etc/cni/net.d cni',
  resolver: 'cp /etc/resolv.conf resolv.conf',
};
const WINDOWS_SOURCES: Partial<Record<keyof NodeEntries, string>> = {
  hnsNetworks: 'Get-HnsNetwork | ConvertTo-Json -Depth 20 > hns-network',
  hnsEndpoints: 'Get-HnsEndpoint | ConvertTo-Json -Depth 20 > hns-endpoint',
  hnsLoadBalancers: 'Get-HnsPolicyList | ConvertTo-Json -Depth 20 > hns-policylist',
};
const WIREGUARD_SOURCES: Partial<Record<keyof NodeEntries, string>> = { wireguardPeers: 'wg show > wg-show' };
const CLUSTER_SOURCES: Partial<Record<keyof ClusterEntries, string>> = {
  nodes: 'kubectl get nodes -o json',
  pods: 'kubectl get pods -A -o json',
  services: 'kubectl get services -A -o json',
  endpointSlices: 'kubectl get endpointslices -A -o json',
  configMaps: 'kubectl get configmaps -n kube-system -o json',
};

/** Joined with commas, so that the equal lists of thousands of nodes are cheap to merge. */
const kindsSentBy = noted((node: NodeView) => distinct(node.entries('probes')?.map(({ kind }) => kind) ?? []).join());

/** Only a tunnel's packets are offloaded, and only VXLAN devices that the CNI fills have neighbour and FDB entries. */
function factsOfNoUse({ mode, traits }: Cni): (keyof NodeEntries)[] {
  if (mode === 'unknown') return [];
  const hasPeerEntries = mode === 'vxlan' && traits.peerMacs !== 'none';
  const isOffloaded = mode === 'vxlan' || mode === 'geneve';
  return [
    ...(hasPeerEntries ? [] : (['neighbours', 'fdb'] as const)),
    ...(isOffloaded ? [] : (['offloads', 'drivers'] as const)),
  ];
}

function sourcesFor(node: NodeView): Partial<Record<keyof NodeEntries, string>> {
  if (node.os === 'windows') return WINDOWS_SOURCES;
  const usesWireguard = node.entries('links')?.some((link) => link.kind === 'wireguard');
  return usesWireguard ? { ...LINUX_SOURCES, ...WIREGUARD_SOURCES } : LINUX_SOURCES;
}

function withBlindRules(reason: string, side: 'node' | 'cluster', fact: string): string {
  const blind = RULES.filter((rule) => factsOf(rule)[side].some((needed) => needed === fact)).map((rule) => rule.id);
  return blind.length > 0 ? `${reason}; read by ${listOf(blind)}` : reason;
}

function reasonFor(fact: object | undefined): string {
  return fact && 'notCollected' in fact ? String(fact.notCollected) : 'not collected';
}

const LINUX_FACTS = Object.keys({ ...LINUX_SOURCES, ...WIREGUARD_SOURCES }) as (keyof NodeEntries)[];
const hasAllLinuxFacts = noted((node: NodeView) => node.os === 'linux' && LINUX_FACTS.every((fact) => node.has(fact)));

function missingNodeFacts(view: ClusterView): NotChecked[] {
  const ofNoUse = factsOfNoUse(cniOf(view));
  const gaps = view.nodes
    .filter((node) => node.fresh && !hasAllLinuxFacts(node))
    .flatMap((node) =>
      (Object.entries(sourcesFor(node)) as [keyof NodeEntries, string][])
        .filter(([fact]) => !node.has(fact) && !ofNoUse.includes(fact))
        .map(([fact, command]) => ({ node: node.name, fact, command, reason: reasonFor(node.facts[fact]) })),
    );
  return [...groupBy(gaps, (gap) => `${gap.fact} ${gap.reason}`).values()].flatMap((group) =>
    group.slice(0, 1).map(({ fact, command, reason }) => ({
      what: fact,
      nodes: group.map((gap) => gap.node),
      reason: withBlindRules(reason, 'node', fact),
      collect: `On each node, in the capture's nodes/NAME folder: ${command}`,
    })),
  );
}

function missingClusterFacts(view: ClusterView): NotChecked[] {
  const { collectedByHand, cluster } = view.state;
  if (!collectedByHand && !view.clusterFresh) {
    const reason = `the cluster reporter has ${cluster ? 'stopped reporting' : 'never reported'}`;
    return [{ what: 'Kubernetes objects', nodes: [], reason, collect: 'Check that `podpath reporter cluster` runs.' }];
  }
  return (Object.entries(CLUSTER_SOURCES) as [keyof ClusterEntries, string][])
    .filter(([fact]) => !view.entries(fact))
    .map(([fact, command]) => ({
      what: fact,
      nodes: [],
      reason: withBlindRules(reasonFor(cluster?.facts[fact]), 'cluster', fact),
      collect: `In the capture's cluster folder: ${command} > ${fact.toLowerCase()}.json`,
    }));
}

/** Where nothing would enforce policies their absence hides nothing, and is mentioned only if a reporter gave a reason. */
function missingPolicies(view: ClusterView): NotChecked[] {
  const { collectedByHand, cluster } = view.state;
  if (view.entries('policies') || !(collectedByHand || view.clusterFresh)) return [];
  const fact = cluster?.facts.policies;
  if (!fact && !enforcerOf(view).title) return [];
  const collect = collectedByHand
    ? "In the capture's cluster folder: kubectl get networkpolicies -A -o json > networkpolicies.json, and likewise the CNI's own kinds"
    : "Run the current release of the reporters' chart, with policies.enabled=true.";
  return [{ what: 'policies', nodes: [], reason: withBlindRules(reasonFor(fact), 'cluster', 'policies'), collect }];
}

function missingNodes(view: ClusterView): NotChecked[] {
  const absent = view.nodes.filter((node) => !node.fresh);
  const byReason = groupBy(absent, (node) => {
    if (view.state.collectedByHand) return 'the capture has nothing from this node';
    return node.source ? 'its last report is too old to judge' : 'it has never reported';
  });
  const collect = view.state.collectedByHand
    ? 'Run `podpath capture DIR` on each node.'
    : "Check that podpath's node reporter runs there and can reach the service.";
  return [...byReason].map(([reason, nodes]) => ({
    what: 'node facts',
    nodes: nodes.map((node) => node.name),
    reason,
    collect,
  }));
}

function missingProbes(view: ClusterView): NotChecked[] {
  const measured = new Set(distinct(view.nodes.map(kindsSentBy)).flatMap((kinds) => kinds.split(',')));
  // `tunnel` is sent only after pod probes fail, so its absence is the normal state.
  const missing = PROBE_KINDS.filter((kind) => !measured.has(kind) && kind !== 'tunnel');
  if (missing.length === 0) return [];
  const collect = view.state.probedByHand
    ? "Add rows to the capture's probes.csv: from,to,kind,result."
    : 'A probe needs a target, a running probe pod and, for ping, a ping program.';
  return [{ what: `probes: ${missing.join(', ')}`, nodes: [], reason: 'no result of this kind', collect }];
}

/** The error's own text may quote a customer's facts, so it goes to the service's log and not here. */
function failedRules({ failures }: Causes): NotChecked[] {
  return failures.map(({ rule }) => ({
    what: `rule ${rule}`,
    nodes: [],
    reason: 'it failed on these facts, which is a fault in podpath',
    collect: "Report it to podpath's maintainers, with a capture if you can share one.",
  }));
}

function unaccountedFailures({ unaccounted }: Causes): NotChecked[] {
  if (unaccounted.length === 0) return [];
  return [
    {
      what: `failing probes: ${distinct(unaccounted.map(({ kind }) => kind)).join(', ')}`,
      nodes: distinct(unaccounted.map(({ from }) => from)),
      reason: 'no rule could judge them',
      collect:
        "A host's own probes count only if it is known to run Linux: collect the node's routes, or its Node object.",
    },
  ];
}

export function notCheckedIn(view: ClusterView, causes: Causes): NotChecked[] {
  return [
    ...failedRules(causes),
    ...unaccountedFailures(causes),
    ...missingNodes(view),
    ...missingClusterFacts(view),
    ...missingPolicies(view),
    ...missingNodeFacts(view),
    ...missingProbes(view),
  ];
}
