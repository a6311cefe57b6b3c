// What a diagnosis of pasted output needs besides its findings: honesty about failures that could not be used, and the
// few commands that would tell the most.
import type { ClusterState, NodeEntries } from '@podpath/snapshot/wire';
import type { Diagnosis } from '../finding.ts';
import { ClusterView, distinct, groupBy, type NodeView } from '../view/index.ts';
import { diagnose } from './diagnose.ts';

export interface Errand {
  runOn: 'kubectl' | 'nodes';
  nodes?: string[];
  commands: string[];
}

export interface DiagnosisByHand extends Diagnosis {
  /** Commands whose output, added to the input, would settle what is open. Empty if nothing is. */
  toSettle: Errand[];
}

/** Something that someone saw fail, or could not measure, and that is not among the state's probes. */
export interface Doubt {
  what: string;
  nodes?: string[];
  reason: string;
  collect: string;
}

/** Both ends of one failing path, and one more to compare them with. */
const MOST_NODES = 3;

const ON_LINUX: [keyof NodeEntries, string][] = [
  ['addresses', 'ip -d addr'],
  ['routes', 'ip route show table all'],
  ['iptables', 'iptables-save'],
  ['sysctls', "sysctl -a | grep -E 'forward|rp_filter|bridge-nf|conntrack_(max|count)'"],
];
const ON_WINDOWS: [keyof NodeEntries, string][] = [
  ['hnsNetworks', 'Get-HnsNetwork | ConvertTo-Json -Depth 20'],
  ['hnsEndpoints', 'Get-HnsEndpoint | ConvertTo-Json -Depth 20'],
  ['hnsLoadBalancers', 'Get-HnsPolicyList | ConvertTo-Json -Depth 20'],
];

function withKubectl(view: ClusterView): Errand[] {
  const hasPodProbe = view.nodes.some(({ name }) => view.probes.from(name).some(({ kind }) => kind === 'pod'));
  const lacksAnnotations = !view.entries('nodes')?.every((node) => node.annotations || node.podCidrs.length > 0);
  const commands = [
    lacksAnnotations && 'kubectl describe nodes',
    !view.whole('pods')?.some((pod) => pod.node) && 'kubectl get pods -A -o wide',
    !view.whole('services') && 'kubectl get services -A',
    !hasPodProbe && 'kubectl exec POD -- curl -sS -m 3 ADDRESS_OF_A_POD_ON_ANOTHER_NODE:PORT',
  ].filter((command) => command !== false);
  return commands.length > 0 ? [{ runOn: 'kubectl', commands }] : [];
}

function onNodes(view: ClusterView, { findings }: Diagnosis): Errand[] {
  const involved = distinct([
    ...findings.flatMap(({ nodes }) => nodes),
    ...view.probes.failing.flatMap(({ from, to }) => [from, to]),
    ...view.nodes.map(({ name }) => name),
  ]);
  const missing = (node: NodeView): string[] =>
    (node.os === 'windows' ? ON_WINDOWS : ON_LINUX).filter(([fact]) => !node.has(fact)).map(([, command]) => command);
  const nodes = involved.slice(0, MOST_NODES).flatMap((name) => view.node(name) ?? []);
  return [...groupBy(nodes, (node) => missing(node).join('\n'))]
    .filter(([commands]) => commands !== '')
    .map(([commands, group]) => ({
      runOn: 'nodes',
      nodes: group.map(({ name }) => name),
      commands: commands.split('\n'),
    }));
}

/** A diagnosis is not healthy while a doubt stands. */
export function withDoubts(diagnosis: Diagnosis, doubts: readonly Doubt[]): Diagnosis {
  const status = doubts.length > 0 && diagnosis.status === 'healthy' ? 'unknown' : diagnosis.status;
  return {
    ...diagnosis,
    status,
    notChecked: [...doubts.map((doubt) => ({ nodes: [], ...doubt })), ...diagnosis.notChecked],
  };
}

export function diagnoseByHand(state: ClusterState, doubts: readonly Doubt[]): DiagnosisByHand {
  const diagnosis = withDoubts(diagnose(state), doubts);
  const isOpen =
    diagnosis.status === 'unknown' ||
    diagnosis.findings.some(({ severity, confidence }) => severity !== 'info' && confidence !== 'confirmed');
  const view = new ClusterView(state);
  return { ...diagnosis, toSettle: isOpen ? [...withKubectl(view), ...onNodes(view, diagnosis)] : [] };
}
