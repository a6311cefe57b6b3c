import type { LabNode } from '../cluster/node.ts';
import type { Pod, Workload } from '../cluster/workload.ts';
import { nthAddress } from '../network/addresses.ts';
import type { Shell } from '../sandbox/namespace.ts';

export const VXLAN_OVERHEAD = 50;

/** Stands in for a CNI: it writes what the real one writes, when the real one would. */
export interface Cni {
  agent: Workload;
  /** Wires a pod's namespace to its node, and returns its addresses. */
  attach(pod: Pod): Promise<string[]>;
  /** What the other nodes' agents do when a Node is deleted. */
  forget(node: LabNode): Promise<void>;
}

export interface Interface {
  device: string;
  mtu: number;
  mac: string;
  /** IPv4 first. */
  addresses: string[];
  prefixLength?: number;
  tunnel?: { id?: number; port?: number; local?: string; local6?: string; link?: string };
}

interface IpAddressJson {
  ifname: string;
  mtu: number;
  address: string;
  linkinfo?: { info_data?: Interface['tunnel'] };
  addr_info: { local: string; prefixlen: number; scope: string }[];
}

export async function interfacesOf(host: Shell): Promise<Interface[]> {
  const links: IpAddressJson[] = JSON.parse(await host.run(['ip', '-json', '-details', 'address']));
  return links.map((link) => {
    const global = link.addr_info.filter(({ scope }) => scope === 'global');
    return {
      device: link.ifname,
      mtu: link.mtu,
      mac: link.address,
      addresses: global.map(({ local }) => local),
      prefixLength: global[0]?.prefixlen,
      tunnel: link.linkinfo?.info_data,
    };
  });
}

/** Shell lines for a VXLAN peer's neighbour, FDB entry and route. An agent logs a failure and carries on. */
export function vxlanPeerEntries(
  verb: 'replace' | 'delete',
  device: string,
  peer: { subnet: string; mac: string; address: string },
): string[] {
  const gateway = nthAddress(peer.subnet, 0);
  return [
    `ip neighbour ${verb} ${gateway} lladdr ${peer.mac} dev ${device} nud permanent || true`,
    `bridge fdb ${verb} ${peer.mac} dev ${device} dst ${peer.address} self permanent || true`,
    `ip route ${verb} ${peer.subnet} via ${gateway} dev ${device} onlink || true`,
  ];
}

/** A shell line that adds an iptables rule unless it is there. `rule` starts with its chain. */
export function ensureRule(tool: string, table: string, rule: string): string {
  return `${tool} -t ${table} -C ${rule} 2>/dev/null || ${tool} -t ${table} -A ${rule}`;
}

/** Shell lines that give a chain exactly these rules. */
export function fillChain(tool: string, table: string, chain: string, rules: string[]): string[] {
  const lines = [`*${table}`, `:${chain} - [0:0]`, ...rules.map((rule) => `-A ${chain} ${rule}`), 'COMMIT'];
  return [`${tool}-restore --noflush <<'RULES'`, ...lines, 'RULES'];
}
