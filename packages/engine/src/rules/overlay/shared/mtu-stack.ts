// Whether one node's own MTUs add up.
import type { Attachment, Tunnel } from '../../../cni/index.ts';
import { underlayDevice } from './wording.ts';

/** One node's MTUs, from the inside out. */
export interface Stack {
  at: Attachment;
  pod?: number;
  bridge?: number;
  tunnel?: Tunnel;
  tunnelMtu?: number;
  nic?: string;
  nicMtu?: number;
}

export interface Misfit {
  stack: Stack;
  text: string;
  /** The device to change, and to what. Without one, only the pods are wrong. */
  device?: string;
  mtu: number;
}

const WIREGUARD_OVERHEAD = { 4: 60, 6: 80 };
export function stackOf(at: Attachment, tunnel: Tunnel | undefined, towards?: Attachment): Stack {
  const { node } = at;
  const route = towards?.endpoint ? node.routesTo(towards.endpoint)?.find(({ type }) => !type) : undefined;
  const nic = route?.device ?? underlayDevice(at);
  const pod = node.entries('podLinks')?.find(({ name }) => name === 'eth0')?.mtu;
  const mtuOf = (device: string | undefined): number | undefined =>
    device === undefined ? undefined : node.link(device)?.mtu;
  return { at, pod, bridge: mtuOf(at.bridge), tunnel, tunnelMtu: mtuOf(tunnel?.device), nic, nicMtu: mtuOf(nic) };
}

export function tunnelTooWide(stack: Stack): Misfit | undefined {
  const { at, tunnel, tunnelMtu, nic, nicMtu } = stack;
  if (!tunnel || !tunnelMtu || !nicMtu || tunnelMtu + tunnel.overhead <= nicMtu) return undefined;
  const text = `On ${at.node.name}, ${tunnel.device} has MTU ${tunnelMtu} and adds ${tunnel.overhead} bytes, but ${nic} carries only ${nicMtu}.`;
  return { stack, text, device: tunnel.device, mtu: nicMtu - tunnel.overhead };
}

/** The operator's own WireGuard, under the tunnel, needs room on the real interface. */
function vpnTooWide(stack: Stack): Misfit | undefined {
  const {
    at: { node },
    tunnel,
    nic,
    nicMtu,
  } = stack;
  const outer = node.link(node.defaultRoutes(4)?.find(({ table }) => !table)?.device ?? '');
  const isVpn =
    node.link(nic ?? '')?.kind === 'wireguard' ||
    node.entries('wireguardDevices')?.some(({ device }) => device === nic);
  if (!isVpn || !nicMtu || !outer?.mtu || outer.name === nic) return undefined;
  if (nicMtu + WIREGUARD_OVERHEAD[4] <= outer.mtu) return undefined;
  const room = outer.mtu - WIREGUARD_OVERHEAD[6];
  const text = `On ${node.name}, ${nic} has MTU ${nicMtu}, but ${outer.name} leaves WireGuard only ${room}.`;
  return { stack, text, device: tunnel?.device ?? nic, mtu: room - (tunnel?.overhead ?? 0) };
}

function podsTooWide(stack: Stack): Misfit | undefined {
  const { at, pod, bridge, tunnel, tunnelMtu, nic, nicMtu } = stack;
  const room = nicMtu && nicMtu - (tunnel?.overhead ?? 0);
  const limits = [
    { device: tunnel?.device, mtu: tunnelMtu },
    { device: nic, mtu: room },
    { device: at.bridge, mtu: bridge },
  ];
  const limit = limits.find(({ mtu }) => pod && mtu && mtu < pod);
  if (!limit?.mtu || !pod) return undefined;
  const text = `On ${at.node.name}, pods have MTU ${pod}, but ${limit.device} leaves them only ${limit.mtu}.`;
  // Where the NIC has room for the pods' packets, it is the narrow device that is out of line.
  return room && room >= pod ? { stack, text, device: limit.device, mtu: pod } : { stack, text, mtu: limit.mtu };
}

export function misfitOf(stack: Stack): Misfit | undefined {
  return tunnelTooWide(stack) ?? vpnTooWide(stack) ?? podsTooWide(stack);
}
