// The state that the cluster's CNI should have produced. A field is absent when nothing collected shows it.

import type { CniFile, Container, IpFamily, KubePod, Route } from '@podpath/snapshot/wire';
import type { FixStep } from '../finding.ts';
import type { Distribution } from '../view/distribution.ts';
import type { ClusterView, NodeView, Noted } from '../view/index.ts';
import type { Traits } from './shared/traits.ts';

export type TunnelKind = 'vxlan' | 'geneve' | 'ipip' | 'wireguard';

/** `direct`: pod packets cross the network bare. `external`: another program, such as Tailscale, carries them. */
export type Mode = TunnelKind | 'direct' | 'external' | 'unknown';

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
  /** The node annotation in which `mac` is published. */
  macAnnotation?: string;
  /** Each peer has a device of its own, so `device` is only a pattern for sentences, and no command may name it. */
  devicePerPeer?: true;
  /** One route over the device covers the pods of every peer. */
  oneRoute?: true;
  /** Its WireGuard peers are allowed single addresses, and not their pod ranges. */
  allowsSingleAddresses?: true;
}

/** The devices on which BPF hands packets to the kernel, as patterns for their names. */
export interface BpfDevices {
  pods: string;
  others: string;
  /** Each pod has a route through its own device, so the way back is the way in. */
  hasPodRoutes: boolean;
}

/** How one node takes part in the pod network of one IP family. */
export interface Attachment extends DesignedAttachment, Noted {}

/** As a CNI's design gives it. */
export interface DesignedAttachment {
  node: NodeView;
  family: IpFamily;
  mode: Mode;
  /** The ranges that peers route to it: Calico's blocks, else its pod CIDRs. Empty under the AWS VPC CNI. */
  podRanges: string[];
  /** Its pods' addresses outside those ranges, as /32 or /128. Peers need a route for each. */
  borrowed?: string[];
  /** What its agent would use after a restart, where a setting says. */
  configured?: { mode?: Mode; vni?: number; port?: number };
  contradictions?: Contradiction[];
  /** Where peers send its pod traffic. */
  endpoint?: string;
  /** The CNI published that endpoint. Otherwise it is inferred from tables, or is just the node's address. */
  published: boolean;
  /** The operator set the endpoint, which need not be a local address. */
  overwritten?: boolean;
  tunnel?: Tunnel;
  /** The WireGuard device that Calico or Cilium adds to their mode. */
  encryption?: Tunnel;
  /** The bridge that its pods hang off. Absent where each pod is routed. */
  bridge?: string;
  /** The host routes peers' pods to its own address on this device, and BPF takes them into the tunnel from there. */
  routerDevice?: string;
  bpfDevices?: BpfDevices;
  /** The range that the agent wrote down on the node for the CNI plugin, and the file that it is in. */
  lease?: { source: string; range: string };
}

/** A setting of the CNI that works against its others. */
export interface Contradiction {
  /** `tunnel`: the node runs none. `routes`: peers get none to its pods. `sessions`: it has no BGP peer. */
  loses: 'tunnel' | 'routes' | 'sessions';
  /** A sentence that names the settings. */
  text: string;
  /** Those of the node's ranges that lose their routes. The default is all. */
  ranges?: string[];
  /** No collected setting says so: it is a default, which something uncollected may override. */
  byDefault?: true;
  /** What would settle it. */
  doubt?: string;
  fix(cni: Network): FixStep[];
}

export interface CniAgent {
  namespace: string;
  daemonSet: string;
  /** A label selector for its pods. */
  selector: string;
}

/** What runs the CNI here, and who manages it. */
export interface Installation {
  view: ClusterView;
  distribution: Distribution;
  /** For sentences only, never to compare: `flannel`, `Canal`, `the CNI`… */
  title: string;
  /**
   * `embedded`: inside the k3s process, with no pods. `addon`: the distribution installs it, and takes its settings.
   * `managed`: a cloud runs it, and takes none.
   */
  install: 'embedded' | 'manifest' | 'operator' | 'helm' | 'addon' | 'managed' | 'unknown';
  /** Its Linux DaemonSet, by the usual names where none was collected. Absent when embedded or unmodelled. */
  agent?: CniAgent;
  /** From its agent's image, as `0.26.1`. */
  version?: string;
  /** Those of its Linux DaemonSet, or else of one of its pods. Empty if neither was collected. */
  containers: readonly Container[];
  /** The agent's pods on a node, Linux or Windows. Undefined if pods were not collected. */
  agentPodsOn(node: string): KubePod[] | undefined;
}

/** The state that a CNI's settings call for. */
export interface Design {
  /** Peers on the same subnet are reached without the tunnel: DirectRouting, CrossSubnet. */
  directOnSameSubnet: boolean;
  /** Peers' routes are learnt over BGP. */
  bgp: boolean;
  /** Whether each node should hold a route for each peer's range. */
  routesPerPeer: boolean;
  /** The pools that the CNI is configured with. */
  podRanges: string[];
  attach(node: NodeView, family: IpFamily): DesignedAttachment;
}

/** Whether something on a node belongs to the CNI that runs now. */
export interface Ownership {
  agent(pod: KubePod): boolean;
  device(name: string): boolean;
  /** By the protocol that the route is marked with. */
  route(route: Route): boolean;
  routeTable(table: string | undefined): boolean;
  configFile(file: CniFile): boolean;
}

/** The cluster's pod network. A CNI's fixes are written from this. */
export interface Network extends Installation, Omit<Design, 'attach'> {
  traits: Traits;
  owns: Ownership;
  /** That of most nodes, in the first family. */
  mode: Mode;
  /** The families that pods use. */
  families: IpFamily[];
  /** As configured; empty when no setting shows them. */
  serviceRanges: string[];
  /** Undefined for an unknown node, or a family that is not in use. */
  attachment(node: string | undefined, family: IpFamily): Attachment | undefined;
  /** Every node's, in each family, settling nodes included. */
  attachments: readonly Attachment[];
  /** A key for remembered work. Its items stay identical for as long as the CNI, and the plain fields above, stay the same. */
  settings: readonly unknown[];
}
