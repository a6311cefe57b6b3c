// Firewall rules travel as the text that their tool printed, without counters. The engine reads that text when a
// packet reaches it, so a later release understands more of an old rule set, and a node never has to parse one.

export interface IptablesChain {
  table: string;
  name: string;
  /** Built-in chains only. */
  policy?: string;
  /** In order, each without its leading `-A CHAIN `. */
  rules: string[];
}

interface NftName {
  family: string;
  table: string;
  name: string;
  /** The table has `flags dormant`, so no packet meets it. */
  dormant?: true;
}

export interface NftChain extends NftName {
  kind: 'chain';
  /** Base chains only. Named priorities are resolved to numbers, and several devices are joined by commas. */
  hook?: { type: string; hook: string; priority: number; policy: string; device?: string };
  /** In order, each on one line. */
  rules: string[];
}

export interface NftSet extends NftName {
  kind: 'set' | 'map';
  /** What follows `type` or `typeof`. */
  type: string;
  flags?: string[];
  /** Such as `10.96.0.10 . udp . 53 : goto service-X`. */
  elements: string[];
}

export type NftObject = NftChain | NftSet;

export interface IpSet {
  name: string;
  /** Such as `hash:ip,port`. */
  type: string;
  /** What follows `add NAME `, without counters, timeouts and comments. */
  members: string[];
}

export interface IpvsService {
  protocol: 'tcp' | 'udp' | 'sctp';
  address: string;
  port: number;
  backends: { address: string; port: number; weight: number }[];
}
