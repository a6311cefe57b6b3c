import type { Attachment, Network, Tunnel } from '../types.ts';
import { isOnLink } from './node-tables.ts';

function skipsTunnel(cni: Network, from: Attachment, to: Attachment): boolean {
  return cni.directOnSameSubnet && to.endpoint !== undefined && isOnLink(from.node, to.endpoint) === true;
}

/** The sender's tunnel whose packets cross the network between two nodes, if any does. */
export function tunnelBetween(cni: Network, from: Attachment, to: Attachment): Tunnel | undefined {
  if (from.encryption && to.encryption) return from.encryption;
  return skipsTunnel(cni, from, to) ? undefined : from.tunnel;
}

/** Whether pod packets cross the network between two nodes with their own addresses. */
export function travelsBare(cni: Network, from: Attachment, to: Attachment): boolean {
  return !tunnelBetween(cni, from, to) && (from.mode === 'direct' || skipsTunnel(cni, from, to));
}

const TITLES = { vxlan: 'VXLAN', geneve: 'Geneve', ipip: 'IPIP', wireguard: 'WireGuard' };

export function tunnelTitle({ kind }: Tunnel): string {
  return TITLES[kind];
}

/** What a firewall sees of it: `UDP port 8472`, or `IP protocol 4`. */
export function wireProtocol({ kind, port }: Tunnel): string {
  return kind === 'ipip' ? 'IP protocol 4' : `UDP port ${port ?? 'of the tunnel'}`;
}
