import {
  type ClusterEntries,
  type ClusterFacts,
  chunkFacts,
  type KubeNode,
  type KubePod,
} from '@podpath/snapshot/wire';
import { hexOf, type Machine } from './machine.ts';
import { serviceOf, slicesOf, type Workload } from './services.ts';

const CREATED_AT = '2025-01-01T00:00:00Z';

function kubeNodeOf(machine: Machine): KubeNode {
  const isServer = machine.index === 0;
  return {
    name: machine.name,
    uid: hexOf(`uid ${machine.name}`, 32),
    createdAt: CREATED_AT,
    ready: true,
    networkUnavailable: false,
    os: 'linux',
    bootId: machine.bootId,
    internalIps: [machine.address],
    externalIps: [],
    podCidrs: [machine.podRange],
    versions: machine.versions,
    labels: {
      'kubernetes.io/os': 'linux',
      'topology.kubernetes.io/zone': `zone-${machine.zone}`,
      ...(isServer && { 'node-role.kubernetes.io/control-plane': 'true' }),
    },
    annotations: {
      'flannel.alpha.coreos.com/backend-data': JSON.stringify({ VNI: 1, VtepMAC: machine.vtepMac }),
      'flannel.alpha.coreos.com/backend-type': 'vxlan',
      'flannel.alpha.coreos.com/public-ip': machine.address,
      'k3s.io/node-args': JSON.stringify([isServer ? 'server' : 'agent']),
    },
  };
}

function podOn(machine: Machine, namespace: string, app: string, address: string): KubePod {
  return {
    namespace,
    name: `${app}-${hexOf(app + machine.name, 8)}`,
    node: machine.name,
    createdAt: CREATED_AT,
    hostNetwork: address === machine.address,
    ips: [address],
    status: 'Running',
    ready: true,
    restarts: 0,
    labels: { 'app.kubernetes.io/name': app },
  };
}

/** What the cluster reporter sends. */
export function clusterFactsOf(machines: readonly Machine[], workloads: readonly Workload[]): ClusterFacts {
  const reporters = machines.flatMap((machine) => [
    podOn(machine, 'podpath', 'podpath-node', machine.address),
    podOn(machine, 'podpath', 'podpath-probe', machine.podAddress(2)),
  ]);
  const dns = machines.slice(0, 2).map((machine) => podOn(machine, 'kube-system', 'coredns', machine.podAddress(3)));
  return chunkFacts<ClusterEntries>({
    info: [{ serverVersion: machines[0]?.versions.kubelet, serviceCidrs: ['10.43.0.0/16'] }],
    nodes: machines.map(kubeNodeOf),
    pods: [...dns, ...reporters],
    services: workloads.map(serviceOf),
    endpointSlices: workloads.flatMap(slicesOf),
    daemonSets: [],
    configMaps: [],
    cniResources: [],
    sandboxEvents: [],
    policies: [],
  });
}
