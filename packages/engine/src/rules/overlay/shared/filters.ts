// What overlay rules say of the firewalls on and between nodes.
import type { Attachment } from '../../../cni/index.ts';
import { endsOf, namesOf, type Pair } from './breaks.ts';

/** Those of these nodes whose own firewall was not collected, and so may be what drops the packets. */
export function withUnseenFirewall(pairs: readonly Pair[]): string[] {
  const isSeen = ({ node, family }: Attachment): boolean =>
    node.has('nftables') || node.has(family === 6 ? 'ip6tables' : 'iptables');
  return namesOf(endsOf(pairs).filter((at) => !isSeen(at)));
}

/** The price of a step that admits traffic. */
export function opensFirewall(what: string): string {
  return `Nothing stops. It opens the firewall to ${what}, so admit only the nodes' addresses.`;
}
