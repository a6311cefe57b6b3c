// What Cilium's agent says of its BPF datapath, which no kernel table shows.

/** Where the datapath sends packets for an address or range. The longest prefix wins. */
export interface IpcacheEntry {
  prefix: string;
  /**
   * What policies know the address by. Absent where a live reporter sums up a peer's range in one entry, which it does
   * so that pods may come and go without changing the fact.
   */
  identity?: number;
  /** The far end of the tunnel. Absent for this node's own pods, for nodes and for the outside. */
  endpoint?: string;
  skipsTunnel?: true;
}

/** Up to Cilium 1.17, the tunnel for a pod that the ipcache does not know. */
export interface TunnelMapEntry {
  /** The first address of a peer's pod range. */
  address: string;
  endpoint: string;
}

export interface AgentProblem {
  /** `Cilium`, `Kubernetes` or `KVStore`. */
  part: string;
  /** `Warning` or `Failure`. */
  state: string;
}

/** Without counts, times and messages, so that it changes only when the agent's state does. */
export interface AgentStatus {
  problems: AgentProblem[];
  /** `bpf`: packets pass from device to device without meeting the host's routes or firewall. */
  hostRouting?: 'legacy' | 'bpf';
  masquerading?: 'iptables' | 'bpf' | 'off';
  /** Lower case: `wireguard` or `ipsec`. Absent when it is off. */
  encryption?: string;
}

export interface DatapathEntries {
  agentStatus: AgentStatus;
  ipcache: IpcacheEntry;
  tunnelMap: TunnelMapEntry;
}

/** A counter of the datapath. It is a gauge, and never part of a fact. */
export interface DatapathDrops {
  /** In the agent's words, such as `Policy denied`. */
  reason: string;
  direction: string;
  /** Since the node booted. */
  packets: number;
  /** In the last two minutes or so. A capture cannot tell. */
  recent?: number;
}

/** A report holds the largest counters only. A node seldom has ten. */
export const MAX_DROP_COUNTERS = 64;
