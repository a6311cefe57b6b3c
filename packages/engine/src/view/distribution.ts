import type { KubeNode } from '@podpath/snapshot/wire';
import semver from 'semver';
import type { ClusterView } from './cluster.ts';
import { distinct } from './lists.ts';
import { memoize } from './memo.ts';
import type { NodeView } from './node.ts';
import { configMap, nodeArgs } from './settings.ts';

export interface Distribution {
  name: 'k3s' | 'rke2' | 'kubeadm' | 'kubespray' | 'eks' | 'unknown';
  /** The oldest kubelet's, as `1.31.4`. */
  version?: string;
}

const SERVER_ROLES = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];
/** Workloads that only kubespray installs under these names. */
const KUBESPRAY_PODS = /^(nginx-proxy|nodelocaldns|dns-autoscaler)-/;

/** `v1.31.4+k3s1` gives `1.31.4`. */
export function plainVersion(text: string | undefined): string | undefined {
  return semver.coerce(text)?.version;
}

export function isServer({ kube }: NodeView): boolean {
  return (
    kube !== undefined && (nodeArgs(kube)[0] === 'server' || SERVER_ROLES.some((role) => role in (kube.labels ?? {})))
  );
}

function nameOf(view: ClusterView, nodes: readonly KubeNode[], kubelets: string[]): Distribution['name'] {
  const shows = (mark: string, annotation: string): boolean =>
    kubelets.some((version) => version.includes(mark)) || nodes.some((node) => node.annotations?.[annotation]);
  if (shows('+rke2', 'rke2.io/node-args')) return 'rke2';
  if (shows('+k3s', 'k3s.io/node-args')) return 'k3s';
  if (kubelets.some((version) => version.includes('-eks'))) return 'eks';
  if (view.entries('pods')?.some((pod) => KUBESPRAY_PODS.test(pod.name))) return 'kubespray';
  // kubespray's default pod and service ranges both lie in 10.233.0.0/16.
  if (nodes.some((node) => node.podCidrs[0]?.startsWith('10.233.'))) return 'kubespray';
  const madeByKubeadm = configMap(view, 'kubeadm-config') ?? configMap(view, 'kube-proxy');
  return madeByKubeadm ? 'kubeadm' : 'unknown';
}

export const distributionOf = memoize((view: ClusterView): Distribution => {
  const nodes = view.entries('nodes') ?? [];
  const kubelets = distinct(nodes.map((node) => node.versions.kubelet));
  return { name: nameOf(view, nodes, kubelets), version: semver.sort(distinct(kubelets.map(plainVersion)))[0] };
});
