// The list of nodes, as the API shows it.
import type { ClusterState, NodeVersions } from '@podpath/snapshot/wire';
import { ClusterView } from './cluster.ts';
import type { NodeView } from './node.ts';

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

export function placeOf({ name, zone, kube }: NodeView): Pick<NodeSummary, 'name' | 'zone' | 'pool'> {
  return { name, zone: zone ?? null, pool: poolOf(kube?.labels) ?? null };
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
