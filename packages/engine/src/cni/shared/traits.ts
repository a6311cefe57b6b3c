import type { IpFamily } from '@podpath/snapshot/wire';
import type { NodeView } from '../../view/index.ts';

/** How a CNI works, as it is configured here. Every field is required, so that a new CNI has to answer each. */
export interface Traits {
  /** False where the design is only inferred from a few routes, so that nothing can be called wrong or left over. */
  isModelled: boolean;
  /** BPF programs forward pods' packets, past the kernel's routes, firewall and forwarding switch. */
  forwardsInBpf: boolean;
  /** BPF also hands packets from device to device, so that they never reach addresses on the host's own stack. */
  bypassesHostStack: boolean;
  /** Pods' packets may be masqueraded where no firewall table shows it. */
  mayMasqueradeInBpf: boolean;
  /** Who translates service addresses. `unknown`: the CNI can, and no setting says whether it does. */
  services: 'kube-proxy' | 'cni' | 'unknown';
  /**
   * Where a pod's address comes from. `pod-cidr`: the node's `spec.podCIDR`. `node-range`: one range that the CNI gave
   * the node. `blocks`: as many blocks of a pool as the node needs. `node-subnet`: the subnet of the node itself.
   */
  podAddresses: 'pod-cidr' | 'node-range' | 'blocks' | 'node-subnet';
  /** The name of the setting outside which the agent accepts no `spec.podCIDR`, if there is one. */
  poolSetting: string | undefined;
  /** The peers for which the agent writes a neighbour and an FDB entry on its VXLAN device. */
  peerMacs: 'all' | 'tunnelled' | 'none';
  /** The agent does not notice that a peer's entry has gone. */
  writesEntriesOnce: boolean;
  /** The tunnel device holds an address, from which the host talks to remote pods. */
  tunnelHoldsAddress: boolean;
  /** The agent sets its tunnel device's MTU back to its own setting within seconds. */
  resetsTunnelMtu: boolean;
  /** Devices keep the underlay's MTU, and routes take the tunnel's overhead off. */
  mtuOnRoutes: boolean;
  /** The agent's pod is ready only while its BGP sessions are established. */
  readyMeansPeered: boolean;
  /** Each pod has policy rules, which send its packets out by the interface that holds its address. */
  podRules: PodRules | undefined;
  /** A sentence on routes that look wrong to an operator, and are not. */
  oddRoutes: string | undefined;
  windows: WindowsTraits | undefined;
  /** False for a node that the agent's DaemonSet leaves out on purpose. */
  runsAgentOn(node: NodeView): boolean;
  /** The setting that keeps this pod's packets from being masqueraded, as a clause, if one does. */
  masqueradeOff(pod: PodOnNode): string | undefined;
}

export interface PodOnNode {
  node: NodeView;
  family: IpFamily;
  address?: string;
}

export interface PodRules {
  /** The priority of the rule for packets to a pod, and of that for packets from it. */
  toPod: number;
  fromPod: number;
  /** The command that shows which interface holds each address. */
  findInterface(addresses: readonly string[]): string;
}

export interface WindowsTraits {
  /** The service that runs the agent where no pod does. */
  service: string;
  /** What every node's VXLAN must use once one of them runs Windows. */
  vxlan?: { leastVni: number; port: number };
  /** A sentence that shows the agent to run without masquerading, which on Windows also cuts pods off from services. */
  masqueradeOff?(node: NodeView): string | undefined;
}
