// The view as the API shows it: the list of nodes, and the matrix of probe results.
import type { ClusterState, IpFamily, NodeVersions, ProbeKind, Samples, Tally } from '@podpath/snapshot/wire';
import { ClusterView } from './cluster.ts';
import type { NodeView } from './node.ts';
import type { Probe } from './probes.ts';

export interface NodeSummary {
  name: string;
  /** `never`: Kubernetes knows the node, and no reporter has spoken for it. */
  reporting: 'fresh' | 'stale' | 'never';
  lastSeenAt: string | null;
  ready: boolean | null;
  os: 'linux' | 'windows';
  zone: string | null;
  pool: string | null;
  internalIps: string[];
  externalIps: string[];
  podCidrs: string[];
  versions: NodeVersions;
  failingProbes: number;
}

export interface MatrixCell {
  kind: ProbeKind;
  from: string;
  to: string | null;
  address: string | null;
  family: IpFamily;
  result: 'ok' | 'fail';
  /** Of the last minute or so. Only `pod` is measured by peer; other kinds show the sending node's figure for the kind. */
  lossRatio: number | null;
  latencyMs: number | null;
}

export interface Matrix {
  nodes: Pick<NodeSummary, 'name' | 'zone' | 'pool'>[];
  /** A pair that is absent was not probed. */
  cells: MatrixCell[];
}

const POOL_LABELS = [
  'eks.amazonaws.com/nodegroup',
  'karpenter.sh/nodepool',
  'cloud.google.com/gke-nodepool',
  'kubernetes.azure.com/agentpool',
  'kops.k8s.io/instancegroup',
];

export function poolOf(labels: Record<string, string> | undefined): string | undefined {
  return POOL_LABELS.map((label) => labels?.[label]).find((pool) => pool !== undefined);
}

function placeOf({ name, kube }: NodeView): Matrix['nodes'][number] {
  return { name, zone: kube?.labels?.['topology.kubernetes.io/zone'] ?? null, pool: poolOf(kube?.labels) ?? null };
}

export function nodeSummaries(state: ClusterState): NodeSummary[] {
  const view = new ClusterView(state);
  const faultsFrom = new Map<string, number>();
  for (const { from } of view.probes.faults) faultsFrom.set(from, (faultsFrom.get(from) ?? 0) + 1);
  return view.nodes.map((node) => {
    const { kube, source } = node;
    const host = node.entries('host')?.[0];
    const silence = source ? 'stale' : 'never';
    return {
      ...placeOf(node),
      reporting: node.fresh ? 'fresh' : silence,
      lastSeenAt: source ? new Date(source.lastSeenAt).toISOString() : null,
      ready: kube?.ready ?? null,
      os: node.os,
      internalIps: kube?.internalIps ?? [],
      externalIps: kube?.externalIps ?? [],
      podCidrs: kube?.podCidrs ?? [],
      versions: { kernel: host?.kernel, os: host?.osImage, ...kube?.versions },
      failingProbes: faultsFrom.get(node.name) ?? 0,
    };
  });
}

function toCell(
  { kind, from, to, address, family, ok }: Probe,
  [sent, lost, rttMicros]: Tally = [0, 0, 0],
): MatrixCell {
  return {
    kind,
    from,
    to: to ?? null,
    address: address ?? null,
    family,
    result: ok ? 'ok' : 'fail',
    lossRatio: sent > 0 ? lost / sent : null,
    latencyMs: sent > lost ? rttMicros / 1000 : null,
  };
}

function cellsFrom(view: ClusterView, node: NodeView, samples: Samples | undefined): MatrixCell[] {
  const byPeer = new Map(Object.entries(samples?.peers ?? {}));
  const probes = view.probes.from(node.name);
  const listed = new Set(probes.filter((probe) => probe.kind === 'pod').map((probe) => probe.to));
  // Passing results for rotating peers travel only in the samples.
  const rotating = [...byPeer]
    .filter(([to, [sent, lost]]) => node.fresh && !listed.has(to) && view.node(to) && sent > lost)
    .map(([to]): Probe => ({ kind: 'pod', from: node.name, to, family: 4, ok: true }));
  return [...probes, ...rotating].map((probe) =>
    toCell(probe, probe.kind === 'pod' ? byPeer.get(probe.to ?? '') : samples?.kinds[probe.kind]),
  );
}

export function matrixOf(state: ClusterState, samples: ReadonlyMap<string, Samples> = new Map()): Matrix {
  const view = new ClusterView(state);
  return {
    nodes: view.nodes.map(placeOf),
    cells: view.nodes.flatMap((node) => cellsFrom(view, node, samples.get(node.name))),
  };
}
