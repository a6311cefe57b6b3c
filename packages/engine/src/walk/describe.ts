// Table entries, written much as their tools print them.
import type { PolicyRule, Route } from '@podpath/snapshot/wire';
import { socketAddress } from './packet.ts';
import type { FirewallRuleRef, Headers } from './types.ts';

type Word = string | number | false | undefined;

const joined = (words: Word[]): string => words.filter((word) => word !== undefined && word !== false).join(' ');
const labelled = (label: string, value: Word): Word => (value === undefined ? undefined : `${label} ${value}`);
const hex = (value: number): string => `0x${value.toString(16)}`;

export function describeRoute(route: Route): string {
  const hops = (route.nextHops ?? [route]).map(({ gateway, device }) =>
    joined([route.nextHops && 'nexthop', labelled('via', gateway), labelled('dev', device)]),
  );
  return joined([
    route.type,
    route.destination.endsWith('/0') ? 'default' : route.destination,
    ...hops.filter((hop) => hop !== ''),
    labelled('table', route.table),
    labelled('metric', route.metric),
    labelled('mtu', route.mtu),
    route.onlink && 'onlink',
    route.unparsed,
  ]);
}

export function describePolicyRule(rule: PolicyRule): string {
  const mask = rule.markMask === undefined || rule.markMask === 0xffffffff ? '' : `/${hex(rule.markMask)}`;
  return joined([
    `${rule.priority}:`,
    rule.not && 'not',
    `from ${rule.from ?? 'all'}`,
    labelled('to', rule.to),
    rule.mark !== undefined && `fwmark ${hex(rule.mark)}${mask}`,
    labelled('iif', rule.inDevice),
    labelled('oif', rule.outDevice),
    labelled('ipproto', rule.ipProtocol),
    labelled('sport', rule.sourcePort),
    labelled('dport', rule.destinationPort),
    rule.unparsed,
    rule.action,
    rule.table ?? rule.goto,
    labelled('suppress_prefixlength', rule.suppressPrefixLength),
  ]);
}

/** The route, and the policy rule that led to it unless that is one of the kernel's own. */
export function describeRouting({ rule, route }: { rule?: PolicyRule; route?: Route }): string {
  const isOrdinary = route !== undefined && (rule?.priority === 0 || rule?.priority === 32766);
  const parts = [rule && !isOrdinary && `rule ${describePolicyRule(rule)}`, route && describeRoute(route)];
  return parts.filter(Boolean).join(', then ');
}

export function describeFirewallRule({ backend, family, table, chain, rule }: FirewallRuleRef): string {
  if (backend === 'nftables') return `nft ${family} ${table} ${chain}: ${rule ?? 'policy'}`;
  return `${backend} -t ${table} ${rule === undefined ? `${chain}: policy` : `-A ${chain} ${rule}`}`;
}

export function describePacket({ protocol, source, sourcePort, destination, destinationPort }: Headers): string {
  return `${protocol} ${socketAddress(source, sourcePort)} > ${socketAddress(destination, destinationPort)}`;
}
