// What a packet walk takes and gives. Everything here is plain JSON.
import type { FdbEntry, IpFamily, NodeEntries, PolicyRule, Route, WireguardPeer } from '@podpath/snapshot/wire';

export type Protocol = 'tcp' | 'udp' | 'sctp' | 'icmp';

export interface PodEndpoint {
  kind: 'pod';
  node: string;
  address: string;
}

export interface HostEndpoint {
  kind: 'host';
  node: string;
  /** A sender may leave it out: its route then chooses. */
  address?: string;
}

export interface OutsideEndpoint {
  kind: 'outside';
  address: string;
}

export interface ServiceEndpoint {
  kind: 'service';
  address: string;
  /** The address of the backend to follow where the rules choose at random. The default is the first. */
  backend?: string;
  /** The backend's port, for where the service's rules are not seen and the backend has to be assumed. */
  backendPort?: number;
}

export type Origin = PodEndpoint | HostEndpoint | OutsideEndpoint;
export type Destination = PodEndpoint | Required<HostEndpoint> | OutsideEndpoint | ServiceEndpoint;

/** The first packet of a connection. The destination's address gives the IP family. */
export interface Flow {
  from: Origin;
  to: Destination;
  /** The default is `tcp`. */
  protocol?: Protocol;
  /** Left out, it is a port that no rule names. */
  port?: number;
  /** The whole IP packet in bytes, both ways, and not to be fragmented. The default fits any link. */
  size?: number;
}

/** A packet's headers at one point of its way. */
export interface Headers {
  family: IpFamily;
  /** `ipip` is a tunnel's outer packet. */
  protocol: Protocol | 'ipip';
  source: string;
  destination: string;
  /** Absent for a port that the kernel picks at random. */
  sourcePort?: number;
  destinationPort?: number;
  size: number;
}

export type Direction = 'request' | 'reply';
export type Hook = 'prerouting' | 'input' | 'forward' | 'output' | 'postrouting';
export type FirewallBackend = 'iptables' | 'iptables-legacy' | 'nftables';
export type Encapsulation = 'vxlan' | 'ipip' | 'wireguard';

export type Stage =
  | 'pod'
  | 'policy'
  | 'bridge'
  | 'firewall'
  | 'nat'
  | 'service'
  | 'route'
  | 'reverse-path'
  | 'forwarding'
  | 'link'
  | 'neighbour'
  | 'encapsulate'
  | 'fabric'
  | 'decapsulate'
  | 'deliver';

export interface Hop {
  /** Absent between nodes. */
  node?: string;
  direction: Direction;
  stage: Stage;
  verdict: 'passed' | 'dropped' | 'unknown';
  text: string;
  /** The route, rule or table entry that decided, as its tool prints it. */
  entry?: string;
  /** As it left this step. */
  packet: Headers;
  /** Set while the packet is a tunnel's outer one. */
  tunnel?: Encapsulation;
}

/** What `ip route get` would answer, and why. */
export interface RouteChoice {
  /** Absent when the policy rules were not collected, and the default ones were assumed. */
  rule?: PolicyRule;
  route: Route;
  table: string;
  device?: string;
  gateway?: string;
}

/** The rule, or the chain's policy, that gave a firewall's verdict. */
export interface FirewallRuleRef {
  backend: FirewallBackend;
  /** The table's family, under nftables. */
  family?: string;
  table: string;
  chain: string;
  /** Absent when the chain's policy decided. */
  rule?: string;
  /** Counted from 1. */
  position?: number;
  /** The chains that led here, from the base chain to `chain`. */
  path: string[];
  hook: Hook;
}

/** Why a packet dies, with what a fix needs to name. */
export type DropCause =
  /** No table has a route for it. */
  | { reason: 'no-route' }
  /** A blackhole, unreachable or prohibit route or policy rule won. */
  | { reason: 'route-rejects'; type: string; rule?: PolicyRule; route?: Route }
  /** Routes led it to a node that does not hold its destination, or round in a circle. */
  | { reason: 'misrouted'; expectedNode?: string }
  | { reason: 'device-down'; device: string; missing: boolean }
  | { reason: 'neighbour-missing'; device: string; address: string }
  | { reason: 'fdb-missing'; device: string; mac: string }
  /** The tunnel's far end, `address`, belongs to no node, or to the sender itself. */
  | { reason: 'endpoint-unowned'; device: string; address: string; entry?: FdbEntry }
  /** A BPF datapath's maps lead `address` to an endpoint that is not its node's, or to none. */
  | { reason: 'ipcache'; address: string; endpoint?: string; expectedNode: string }
  /** On the receiver: none of its tunnel devices takes what `sender` sent. `device` is the nearest match. */
  | {
      reason: 'tunnel-mismatch';
      setting: 'device' | 'port' | 'vni' | 'mac';
      sender: string;
      sent: string;
      device?: string;
      expected?: string;
    }
  /** `allowed-ips`: no peer may have `address`. `key`: the ends do not know each other's public keys. */
  | {
      reason: 'wireguard';
      problem: 'allowed-ips' | 'no-endpoint' | 'key' | 'port';
      device: string;
      address: string;
      peer?: WireguardPeer;
      peerNode?: string;
    }
  /** If `signalled`, the node tells the sender by ICMP, and a sender that listens goes on with smaller packets. */
  | { reason: 'mtu'; device: string; mtu: number; size: number; signalled: boolean }
  /** `returnDevice` is where the route back to the source leads, if there is one. */
  | { reason: 'rp-filter'; sysctl: string; value: string; device: string; returnDevice?: string }
  /** Its source is one of the receiving node's own addresses. */
  | { reason: 'martian-source'; device: string }
  | { reason: 'forwarding-off'; sysctl: string }
  /** A reply crossed a bridge unseen by connection tracking, so its service address was not restored. */
  | { reason: 'bridge-netfilter-off'; sysctl: string; bridge: string }
  /** NAT was not undone, so the sender does not know the reply for its own. `expected` is what it had called. */
  | { reason: 'reply-untranslated'; expected: string }
  | ({
      reason: 'firewall';
      action: 'drop' | 'reject';
      inDevice?: string;
      outDevice?: string;
      /** The network policies that the rule was made from, where the CNI's chains show them. */
      policies?: string[];
    } & FirewallRuleRef)
  /** Only a trace finds this: the policy objects deny it, whatever the tables show. */
  | { reason: 'policy'; policies: string[] }
  /** Nothing translated the service address. */
  | { reason: 'no-service-rule'; address: string; port?: number }
  /** kube-proxy knows the service, and has no backend for it. */
  | { reason: 'no-backend'; address: string; port?: number };

export type Drop = DropCause & {
  node: string;
  direction: Direction;
  packet: Headers;
  /** Set when what died is a tunnel's outer packet. */
  tunnel?: Encapsulation;
  /** The last route that it took on this node. */
  via?: RouteChoice;
  /** An earlier step was unknown, so it may have died, or turned off, before it got here. */
  afterUnknown: boolean;
  text: string;
};

/** A packet's passage between two nodes, which no table shows. */
export interface Crossing {
  direction: Direction;
  from: string;
  /** Absent when it left the cluster. */
  to?: string;
  device: string;
  via: RouteChoice;
  /** As on the wire: the outermost headers. */
  packet: Headers;
  /** Innermost first, each with the sender's device. Empty when it travels bare. */
  tunnels: { kind: Encapsulation; device: string; via: RouteChoice }[];
}

export interface MissingFact {
  node: string;
  /** `policies` belong to the cluster, and are listed under the node at which they would first apply. */
  fact: keyof NodeEntries | 'policies';
}

export interface Walk {
  /** `delivered`: there and back, with every step judged. `unknown`: no drop was found, but a step was not judged. */
  outcome: 'delivered' | 'dropped' | 'unknown';
  /** Whether the request and its reply were followed to their ends, if only by assuming that unknown steps pass. */
  completed: boolean;
  hops: Hop[];
  drop?: Drop;
  crossings: Crossing[];
  /** Where the service address led, and every backend that the rules could have chosen. */
  service?: { backend: string; port?: number; backends: string[] };
  /** The request left for an address that no node holds. With `translated` false, it still has its sender's address. */
  exit?: { node: string; device: string; source: string; translated: boolean; via: RouteChoice };
  /** The facts whose absence made a step unknown. */
  notChecked: MissingFact[];
}
