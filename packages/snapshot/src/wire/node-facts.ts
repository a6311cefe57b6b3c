// What a node reports. Stored history is made of these entries, so fields are only ever added, as optional.
// MACs are lower case with colons, IPv6 addresses are in their shortest form, and a CIDR always has its length.
import type { DatapathDrops, DatapathEntries } from './datapath-facts.ts';
import type { IpSet, IptablesChain, IpvsService, NftObject } from './firewall-facts.ts';
import type { CheckResult, GrownCounter, PathCounts, Starvation, Survey } from './loss-facts.ts';
import type { HeardProbe, ProbeAgent, ProbeResult, Samples } from './probes.ts';
import type { HnsEndpoint, HnsLoadBalancer, HnsNetwork } from './windows-facts.ts';

export type IpFamily = 4 | 6;

export interface Host {
  os: 'linux' | 'windows';
  kernel?: string;
  osImage?: string;
  /** Changes at every boot. */
  bootId?: string;
}

export interface Link {
  name: string;
  /** Administratively up. */
  up: boolean;
  /** The operational state, such as `UP`, `DOWN` or `UNKNOWN`. */
  state?: string;
  mtu?: number;
  mac?: string;
  /** `vxlan`, `bridge`, `veth`, `wireguard`, `ipip`…; known only from `ip -d`. */
  kind?: string;
  master?: string;
  tunnel?: { vni?: number; port?: number; local?: string; device?: string };
}

export interface Address {
  device: string;
  address: string;
  prefixLength: number;
  scope?: string;
  secondary?: true;
}

export interface NextHop {
  gateway?: string;
  device?: string;
}

export interface Route extends NextHop {
  /** The default route is `0.0.0.0/0` or `::/0`. */
  destination: string;
  /** Absent for `main`. A dump of all tables is recognised by its `local` table. */
  table?: string;
  /** Absent for unicast; else `local`, `blackhole`, `unreachable`, `prohibit`, `throw`… */
  type?: string;
  nextHops?: NextHop[];
  source?: string;
  metric?: number;
  mtu?: number;
  protocol?: string;
  scope?: string;
  onlink?: true;
  linkDown?: true;
  /** Read from `route -n`, which shows no protocol, source or `onlink`. */
  abridged?: true;
  /** Words that change where the route applies or leads, and that the parser does not model. */
  unparsed?: string;
}

export interface PolicyRule {
  priority: number;
  action: 'lookup' | 'goto' | 'nop' | 'blackhole' | 'unreachable' | 'prohibit';
  table?: string;
  goto?: number;
  not?: true;
  from?: string;
  to?: string;
  inDevice?: string;
  outDevice?: string;
  mark?: number;
  markMask?: number;
  ipProtocol?: string;
  /** A port, or a range as `low-high`. */
  sourcePort?: string;
  destinationPort?: string;
  suppressPrefixLength?: number;
  /** Selectors that the parser does not model; whether such a rule matches is unknown. */
  unparsed?: string;
}

/** Live reporters send only the entries that software wrote; learnt ones come and go by themselves. */
export interface Neighbour {
  address: string;
  device: string;
  mac?: string;
  /** Upper case, such as `PERMANENT`. */
  state: string;
}

export interface FdbEntry {
  mac: string;
  device: string;
  /** The remote tunnel endpoint. */
  destination?: string;
  port?: number;
  vni?: number;
  master?: string;
  permanent?: true;
}

/** Keys are as `sysctl -a` prints them: a dot in a device's name is a slash (`net.ipv4.conf.flannel/1.rp_filter`). */
export interface Setting {
  key: string;
  value: string;
}

export interface WireguardDevice {
  device: string;
  publicKey?: string;
  port?: number;
  mark?: number;
}

export interface WireguardPeer {
  device: string;
  publicKey: string;
  endpoint?: { address: string; port: number };
  allowedIps: string[];
  keepaliveSeconds?: number;
}

export interface Offloads {
  device: string;
  /** By the names of `ethtool -k`; only the checksum and tunnel features. */
  features: Record<string, boolean>;
}

export interface Driver {
  device: string;
  driver: string;
  version?: string;
}

export interface ListeningSocket {
  protocol: 'tcp' | 'udp';
  /** `*` for any address of either family. */
  address: string;
  port: number;
}

export interface CniFile {
  name: string;
  /** The file's JSON, cut down to an allowlist of keys. Absent when it is not valid JSON. */
  config?: Record<string, unknown>;
}

export interface Resolver {
  nameservers: string[];
  search: string[];
}

/** Each fact is a list of entries of the given type. `host`, `probe` and the resolvers have exactly one. */
export interface NodeEntries extends DatapathEntries {
  host: Host;
  links: Link;
  addresses: Address;
  routes: Route;
  routes6: Route;
  rules: PolicyRule;
  rules6: PolicyRule;
  neighbours: Neighbour;
  fdb: FdbEntry;
  sysctls: Setting;
  iptables: IptablesChain;
  ip6tables: IptablesChain;
  iptablesLegacy: IptablesChain;
  ip6tablesLegacy: IptablesChain;
  nftables: NftObject;
  ipsets: IpSet;
  ipvs: IpvsService;
  wireguardDevices: WireguardDevice;
  wireguardPeers: WireguardPeer;
  offloads: Offloads;
  drivers: Driver;
  sockets: ListeningSocket;
  cniFiles: CniFile;
  /** flannel's `subnet.env`. */
  subnetEnv: Setting;
  resolver: Resolver;
  /** Seen from inside a pod on this node. */
  podLinks: Link;
  podAddresses: Address;
  podResolver: Resolver;
  hnsNetworks: HnsNetwork;
  hnsEndpoints: HnsEndpoint;
  hnsLoadBalancers: HnsLoadBalancer;
  probe: ProbeAgent;
  probes: ProbeResult;
  heard: HeardProbe;
  /** A reporter that sends this fact, even empty, says `fail` only where heavy loss cannot explain the silence. */
  counts: PathCounts;
  counters: GrownCounter;
  starved: Starvation;
  survey: Survey;
  checks: CheckResult;
}

/** Counters and ages. They change all the time, so they travel beside the facts, unhashed. */
export interface Gauges {
  uptimeSeconds?: number;
  conntrackCount?: number;
  datapathDrops?: DatapathDrops[];
  /** How long ago it began to read the firewall and IPVS rules that it has reported. */
  rulesAgeSeconds?: number;
  /** Seconds since the last handshake, by peer public key; null if there never was one. */
  handshakeAges?: Record<string, number | null>;
  /** Set by the service: the samples of a reporter that sends no `counts`, while they show any lost probe. */
  lossySamples?: Samples;
}
