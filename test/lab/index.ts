import type { Requirements } from '../support/requirements.ts';
import { NEEDS_POSTGRES } from '../support/service.ts';

export { Cluster } from './cluster/cluster.ts';
export { KUBECONFIG } from './cluster/control-plane.ts';
export { ref } from './cluster/kube-api.ts';
export type { ClusterSpec, NodeSpec } from './cluster/spec.ts';
export { failingTraffic, waitForTraffic } from './cluster/traffic.ts';
export type { Pod, Workload } from './cluster/workload.ts';
export { Network, type Undo } from './network/network.ts';
export { INTERNET_ADDRESS } from './network/topology.ts';
export { verdictOf } from './podpath/client.ts';
export { Podpath, type PodpathOptions } from './podpath/podpath.ts';
export { CLUSTER_REPORTER, NODE_REPORTER, PROBE } from './podpath/reporters.ts';
export { Lab } from './sandbox/lab.ts';
export type { Namespace } from './sandbox/namespace.ts';
export type { LabProcess } from './sandbox/process.ts';
export { waitFor } from './sandbox/wait.ts';
export * from './topologies.ts';

const NETWORK_PROGRAMS = ['unshare', 'nsenter', 'ip', 'bridge', 'iptables', 'sysctl', 'ping'];

/** For `describeWith`: namespaces, networks, and a cluster without a control plane. */
export const NEEDS_NETWORK: Requirements = { root: true, programs: NETWORK_PROGRAMS };

export const NEEDS_CLUSTER: Requirements = {
  root: true,
  programs: [...NETWORK_PROGRAMS, 'nft', 'conntrack', 'etcd', 'kube-apiserver', 'kube-proxy', 'kubectl', 'coredns'],
};

export const NEEDS_PODPATH: Requirements = {
  root: true,
  programs: [
    ...(NEEDS_CLUSTER.programs ?? []),
    ...NEEDS_POSTGRES.programs,
    'ethtool',
    'jq',
    'wg',
    'wireguard-go',
    'bird',
    'udevadm',
    'networkctl',
  ],
};
