import type { Lan, MachineSpec } from '../network/topology.ts';

export interface Versions {
  kubelet: string;
  kernel: string;
  os: string;
  runtime: string;
}

export interface NodeSpec extends MachineSpec {
  /** Its InternalIP, where that is not the first NIC's address. */
  nodeIp?: string;
  externalIp?: string;
  /** Its address in the operator's own WireGuard mesh, `wg0`, which flannel then runs over. */
  vpnAddress?: string;
  labels?: Record<string, string>;
  versions?: Partial<Versions>;
}

export type CniName = 'flannel-vxlan' | 'flannel-host-gw' | 'flannel-wireguard' | 'calico-vxlan' | 'calico-bgp';

export interface ClusterSpec {
  lans: Record<string, Lan>;
  /** The first is the control-plane node. */
  nodes: NodeSpec[];
  /** Under k3s, flannel and kube-proxy have no pods, and their settings are files. Default: kubeadm. */
  distribution?: 'k3s' | 'kubeadm';
  /** Default: flannel-vxlan. */
  cni?: CniName;
  /** More arguments in flannel's DaemonSet. */
  flannelArgs?: string[];
  versions?: Partial<Versions>;
  /** Without a control plane there is no kube-proxy and no DNS either. Default: true. */
  controlPlane?: boolean;
  /** The `kubernetes` service leads to the first node, which must then stay up. Default: to no node. */
  apiServerOnNode?: boolean;
  /** Default: iptables. */
  kubeProxy?: 'iptables' | 'nftables' | false;
  /** Default: true. */
  dns?: boolean;
  /** Default: 1. */
  dnsPods?: number;
}

/** IPv4 first, then IPv6 in a dual-stack cluster. */
export interface Ranges {
  pods: [string, ...string[]];
  services: [string, ...string[]];
}

/** A cluster is dual stack when its nodes have IPv6 addresses. */
export function rangesOf({ distribution, nodes }: ClusterSpec): Ranges {
  const [pods, services] =
    distribution === 'k3s' ? ['10.42.0.0/16', '10.43.0.0/16'] : ['10.244.0.0/16', '10.96.0.0/12'];
  if (!nodes[0]?.address6) return { pods: [pods], services: [services] };
  return { pods: [pods, 'fd00:42::/56'], services: [services, 'fd00:43::/112'] };
}

export function defaultVersions({ distribution, versions }: ClusterSpec): Versions {
  return {
    kubelet: distribution === 'k3s' ? 'v1.33.2+k3s1' : 'v1.33.2',
    kernel: '6.8.0-49-generic',
    os: 'Ubuntu 24.04.1 LTS',
    runtime: 'containerd://1.7.23',
    ...versions,
  };
}
