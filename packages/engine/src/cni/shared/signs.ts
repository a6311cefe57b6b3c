// What a CNI leaves on a cluster. Signs hold whether or not the CNI still runs, so they take no model.

import type { CniFile, CniResource, KubeDaemonSet, KubePod, KubePolicy } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, type NodeView } from '../../view/index.ts';

export type Workload = KubePod | KubeDaemonSet;

export interface AgentSigns {
  /** The names of its DaemonSets. */
  name: RegExp;
  image: RegExp;
  /** Where it is usually installed. */
  namespaces: readonly string[];
}

export interface DeviceSign {
  /** A group named `vni` gives the VNI. */
  name: RegExp;
  /** `ip` shows a device's kind only with `-d`, so the name stands in for it. `bpf` forwards by programs of its own. */
  kind?: 'vxlan' | 'ipip' | 'wireguard' | 'bridge' | 'bpf';
  /** The UDP port that its tunnel has by default. */
  port?: number;
  /** There is one for each pod, or for each peer. */
  each?: 'pod' | 'peer';
  /** The host's routes to pods lead through its own address on this device. */
  isRouter?: true;
  /** It takes every VNI, so no other VXLAN device can share its port. */
  takesWholePort?: true;
  /** The pod's gateway, for which the device answers ARP only while the host has a route to that address. */
  proxiedGateway?: string;
  /** Other software makes devices of this name too. */
  isCommon?: true;
}

/** The setting that tells a CNI which iptables backend to write to. */
export interface BackendSetting {
  /** An environment variable of the agent, and its value for each backend. */
  variable: string;
  values: Record<'nft' | 'legacy', string>;
  /** Where it is set when something else owns the DaemonSet, to end a sentence with. */
  owners: string;
}

/** A rule that drops a packet, with the chains around it and the cluster's policies. */
export interface ChainDrop {
  chain: string;
  /** Counted from 1. */
  position: number | undefined;
  rulesOf(chain: string): readonly string[] | undefined;
  policies: readonly KubePolicy[];
}

/** Patterns for the names of firewall chains. */
export interface FirewallSigns {
  chains?: RegExp;
  backendSetting?: BackendSetting;
  /** Those that enforce network policies. */
  policyChains?: RegExp;
  /** Those that come and go with pods. */
  perPodChains?: RegExp;
  /** Those that hold a rule for each pod or service. */
  listingChains?: RegExp;
  /** Those that go on refusing traffic after the CNI has been removed. */
  lingeringChains?: RegExp;
  /** The chain that masquerades pod traffic, and the one that lets it past a DROP policy. */
  masqueradeChain?: string;
  acceptChain?: string;
  /** Its native nftables tables, and the one among them that enforces policies. */
  nftTables?: RegExp;
  policyTable?: string;
  /** Its own kinds of network policy, as kubectl names them. */
  policyResources?: readonly string[];
  /** The policies from which it made the rule that drops, as `KIND NAMESPACE/NAME`. */
  policiesBehind?(drop: ChainDrop): string[];
}

/** What detection found of one CNI. The shares are of a sample of nodes. */
export interface Sighting {
  routing: number;
  publishing: number;
  /** Another CNI's agent runs here. */
  hasRival: boolean;
}

export interface Signs {
  agent: AgentSigns;
  devices: readonly DeviceSign[];
  /** The protocols that mark its routes. */
  routeProtocols: readonly string[];
  firewall: FirewallSigns;
  /** Whether it wrote this file of `/etc/cni/net.d`. */
  isConfigFile(file: CniFile): boolean;
  /** Whether its ConfigMap or resources are in the cluster. */
  hasSettings(view: ClusterView): boolean;
  /** The routing tables that it fills. */
  routeTables?: RegExp;
  /** The priorities of policy rules that come and go with pods. */
  perPodRules?: readonly number[];
  /** The node annotation that holds the IPv4 address for peers, and every annotation that holds such an address. */
  annotations?: { endpoint: string; addresses: RegExp };
  /** The kinds of its resources that come and go with nodes. */
  perNodeKinds?: readonly string[];
  /** The ranges that one of its resources gives to a node. */
  allocation?(resource: CniResource): { node: string; ranges: string[] } | undefined;
  /** The ranges that its agent wrote down on a node. */
  leases?(node: NodeView): string[];
  /** Raises or lowers its score in detection, where the usual signs mislead. See `WEIGHTS`. */
  extraWeight?(view: ClusterView, seen: Sighting): number;
}

/** What each sign adds to a CNI's score. The highest score wins. */
export const WEIGHTS = { agent: 10, routes: 4, annotation: 2, devices: 1, settings: 1 };

/** For a CNI that can enforce policy beside another, and then leaves all its usual signs except routes. */
export function policyOnlyPenalty({ routing, hasRival }: Sighting): number {
  return routing === 0 && hasRival ? -8 : 0;
}

export function daemonSetOf(workload: Workload): string {
  if (!('status' in workload)) return workload.name;
  return workload.owner?.kind === 'DaemonSet' ? workload.owner.name : workload.name.replace(/-[a-z0-9]{5}$/, '');
}

/** A name alone proves nothing: `canal-server` is also a MySQL tool. A pasted table shows only name and namespace. */
export function isAgent({ name, image, namespaces }: AgentSigns, workload: Workload): boolean {
  const daemonSet = daemonSetOf(workload);
  const matched = name.exec(daemonSet)?.[0];
  if (matched === undefined) return false;
  if ('status' in workload) {
    // A static pod is owned by its Node.
    const isPerNode = ['DaemonSet', 'Node', undefined].includes(workload.owner?.kind);
    if (!isPerNode || workload.hostNetwork === false) return false;
  }
  const images = distinct(workload.containers?.map((container) => container.image) ?? []);
  if (images.some((one) => image.test(one))) return true;
  // A private registry may rename the image, so the exact name in the usual namespace outweighs an unknown image.
  return namespaces.includes(workload.namespace) && (images.length === 0 || matched === daemonSet);
}

export function deviceSignIn({ devices }: Signs, device: string): DeviceSign | undefined {
  return devices.find(({ name }) => name.test(device));
}
