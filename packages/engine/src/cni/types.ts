// The state that the cluster's CNI should have produced. A field is absent when nothing collected shows it.
import type { IpFamily, KubePod } from '@podpath/snapshot/wire';
import type { NodeView } from '../view/index.ts';

/** Canal is `flannel`, which carries its traffic. `other` is any CNI without a model, or none that can be told. */
export type CniName = 'flannel' | 'calico' | 'cilium' | 'aws-vpc' | 'other';

export type TunnelKind = 'vxlan' | 'geneve' | 'ipip' | 'wireguard';

/** `direct`: pod packets cross the network bare. `external`: another program, such as Tailscale, carries them. */
export type Mode = TunnelKind | 'direct' | 'external' | 'unknown';

export interface Distribution {
  name: 'k3s' | 'rke2' | 'kubeadm' | 'kubespray' | 'eks' | 'unknown';
  /** The oldest kubelet's, as `1.31.4`. */
  version?: string;
}

export interface Tunnel {
  kind: TunnelKind;
  device: string;
  /** Bytes that it adds to each packet. */
  overhead: number;
  /** The address that the device should hold. Under VXLAN, peers route through it. */
  address?: string;
  /** The VTEP MAC and the WireGuard key that the node has published. Its device may have others. */
  mac?: string;
  publicKey?: string;
  vni?: number;
  port?: number;
  /** The port is only the CNI's default: neither the device nor a setting showed it. */
  portAssumed?: boolean;
}

/** How one node takes part in the pod network of one IP family. */
export interface Attachment {
  node: NodeView;
  family: IpFamily;
  mode: Mode;
  /** The ranges that peers route to it: Calico's blocks, else its pod CIDRs. Empty under the AWS VPC CNI. */
  podRanges: string[];
  /** Where peers send its pod traffic. */
  endpoint?: string;
  /** The CNI published that endpoint. Otherwise it is inferred from tables, or is just the node's address. */
  published: boolean;
  /** The operator set the endpoint, which need not be a local address. */
  overwritten?: boolean;
  tunnel?: Tunnel;
  /** The WireGuard device that Calico or Cilium adds to their mode. */
  encryption?: Tunnel;
}

export interface CniAgent {
  namespace: string;
  daemonSet: string;
  /** A label selector for its pods. */
  selector: string;
}

/** What one CNI's model works out. */
export interface Design {
  /** Peers on the same subnet are reached without the tunnel: DirectRouting, CrossSubnet. */
  directOnSameSubnet: boolean;
  /** Peers' routes are learnt over BGP. */
  bgp: boolean;
  /** Whether each node should hold a route for each peer's range. */
  routesPerPeer: boolean;
  /** The pools that the CNI is configured with. */
  podRanges: string[];
  attach(node: NodeView, family: IpFamily): Attachment;
}

export interface Cni extends Omit<Design, 'attach'> {
  name: CniName;
  /** For sentences: `flannel`, `Canal`, `Calico`, `the CNI`… */
  title: string;
  canal: boolean;
  /** That of most nodes, in the first family. */
  mode: Mode;
  /** From its agent's image, as `0.26.1`. */
  version?: string;
  /** `embedded`: inside the k3s process, with no pods. `addon`: managed by EKS or RKE2. */
  install: 'embedded' | 'manifest' | 'operator' | 'helm' | 'addon' | 'unknown';
  distribution: Distribution;
  /** Its Linux DaemonSet, by the usual names where none was collected. Absent when embedded, and for `other`. */
  agent?: CniAgent;
  /** The families that pods use. */
  families: IpFamily[];
  /** As configured; empty when no setting shows them. */
  serviceRanges: string[];
  /** Undefined for an unknown node, or a family that is not in use. */
  attachment(node: string | undefined, family: IpFamily): Attachment | undefined;
  /** Every node's, in each family, settling nodes included. */
  attachments: readonly Attachment[];
  /** The agent's pods on a node, Linux or Windows. Undefined if pods were not collected. */
  agentPodsOn(node: string): KubePod[] | undefined;
}
