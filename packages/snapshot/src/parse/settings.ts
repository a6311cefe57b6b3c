import type { Resolver, Setting } from '../wire/index.ts';
import { notOutputOf, ParseError } from './errors.ts';
import { storable, wordSet } from './json.ts';
import { forEachLine, splitAt, wordsOf } from './lines.ts';
import { byText } from './order.ts';
import { optional, toAddress, toCidr, toInteger } from './values.ts';

const SYSCTLS = wordSet(`
  net.ipv4.ip_forward net.ipv4.ip_no_pmtu_disc net.ipv4.ip_forward_use_pmtu net.ipv4.tcp_mtu_probing
  net.ipv4.icmp_echo_ignore_all net.ipv4.vs.conntrack net.netfilter.nf_conntrack_max net.nf_conntrack_max
  net.bridge.bridge-nf-call-iptables net.bridge.bridge-nf-call-ip6tables`);
const DEVICE_SYSCTL =
  /^net\.(?:ipv4\.conf\.[^.]+\.(?:forwarding|rp_filter|accept_local|src_valid_mark|proxy_arp|route_localnet)|ipv6\.conf\.[^.]+\.(?:forwarding|disable_ipv6|accept_ra))$/;
const CONNTRACK_COUNT = 'net.netfilter.nf_conntrack_count';

/** Without br_netfilter these keys do not exist, and bridged packets skip the firewall just as they do at 0. */
const NO_BRIDGE_MODULE = /^sysctl: cannot stat \/proc\/sys\/net\/bridge\/([\w-]+): No such file/;

export function isWantedSysctl(key: string): boolean {
  return SYSCTLS.has(key) || DEVICE_SYSCTL.test(key);
}

function sortedSettings(values: Map<string, string>): Setting[] {
  return [...values].sort(byText(([key]) => key)).map(([key, value]) => ({ key, value: storable(value) }));
}

function readSysctls(text: string): Map<string, string> {
  const values = new Map<string, string>();
  forEachLine(text, (line) => {
    const absent = NO_BRIDGE_MODULE.exec(line);
    if (!absent && /^(?:sysctl|error): /.test(line)) return;
    const [key, value] = absent ? [`net.bridge.${absent[1]}`, '0'] : (splitAt(line, '=') ?? []);
    if (key === undefined || value === undefined || /\s/.test(key)) throw notOutputOf('sysctl -a');
    if (key === CONNTRACK_COUNT) toInteger(value);
    else if (!isWantedSysctl(key)) return;
    if (!/^-?\d+$/.test(value)) throw new ParseError(`the value of ${key} is not a number`);
    values.set(key, value);
  });
  return values;
}

/** `sysctl -a` or a part of it, cut down to the settings that affect pod traffic. */
export function parseSysctls(text: string): Setting[] {
  return sortedSettings(readSysctls(text)).filter(({ key }) => key !== CONNTRACK_COUNT);
}

/** A counter, so it travels as a gauge and not among the settings. */
export function parseConntrackCount(text: string): number | undefined {
  return optional(toInteger, readSysctls(text).get(CONNTRACK_COUNT));
}

function toFlannelValue(key: string, written: string): string {
  // Shells read this file too, so quotes and a comment may surround the value.
  const value = (wordsOf(written)[0] ?? '').replace(/^(["'])(.*)\1$/, '$2');
  if (key === 'FLANNEL_MTU') return String(toInteger(value, 'an MTU'));
  if (key !== 'FLANNEL_IPMASQ') return value === '' ? '' : value.split(',').map(toCidr).join(',');
  if (!/^(?:true|false)$/i.test(value)) throw new ParseError('FLANNEL_IPMASQ is neither true nor false');
  return value.toLowerCase();
}

export function parseSubnetEnv(text: string): Setting[] {
  const values = new Map<string, string>();
  forEachLine(text, (line) => {
    const [key = '', value = ''] = splitAt(line, '=') ?? [];
    if (!/^\w+$/.test(key)) throw new ParseError('this is not a line of the form NAME=value');
    if (/^FLANNEL_(?:(?:IPV6_)?(?:NETWORK|SUBNET)|MTU|IPMASQ)$/.test(key)) values.set(key, toFlannelValue(key, value));
  });
  return sortedSettings(values);
}

export function parseResolver(text: string): Resolver {
  const resolver: Resolver = { nameservers: [], search: [] };
  forEachLine(text, (line) => {
    const [keyword = '', ...values] = wordsOf(line.split(/[#;]/, 1)[0]?.trim() ?? '');
    if (keyword === 'nameserver') resolver.nameservers.push(toAddress(values[0]));
    else if (keyword === 'search' || keyword === 'domain') resolver.search = values.map(storable);
    else if (!/^(?:options?|sortlist|lookup|family|)$/.test(keyword))
      throw new ParseError('this is not a line of resolv.conf');
  });
  return resolver;
}
