import type { Address, IpFamily } from '@podpath/snapshot/wire';
import { contains, familyOf, groupBy, isRoutable, memoize, type NodeView } from '../view/index.ts';
import type { Encapsulation } from './types.ts';

/** `container-bridge` leads only to this node's own pods or containers. `opaque` forwards by rules of its own. */
export type DeviceKind = Encapsulation | 'container-bridge' | 'bridge' | 'bpf' | 'opaque' | 'plain';

/** `ip` shows a device's kind only with `-d`, so the names that CNIs give stand in for it. */
const KINDS_BY_NAME: [RegExp, DeviceKind][] = [
  [/^(cilium_(host|net|vxlan|geneve)|lxc[\da-f_].*)$/, 'bpf'],
  [/^(cni\d+|cbr\d+|kube-bridge|docker\d+|br-[\da-f]{12}|podman\d+|virbr\d+)$/, 'container-bridge'],
  [/^(flannel(-v6)?\.\d+|vxlan(-v6)?\.calico)$/, 'vxlan'],
  [/^(tunl0|flannel\.ipip)$/, 'ipip'],
  [/^(flannel-wg(-v6)?|wireguard\.cali|wg-v6\.cali|wg\d+)$/, 'wireguard'],
];
const KINDS_BY_DRIVER = new Map<string | undefined, DeviceKind>([
  ['vxlan', 'vxlan'],
  ['ipip', 'ipip'],
  ['wireguard', 'wireguard'],
  ['bridge', 'bridge'],
  ['openvswitch', 'opaque'],
]);

export function deviceKind(node: NodeView, device: string): DeviceKind {
  if (node.entries('wireguardDevices')?.some((entry) => entry.device === device)) return 'wireguard';
  return (
    KINDS_BY_NAME.find(([name]) => name.test(device))?.[1] ?? KINDS_BY_DRIVER.get(node.link(device)?.kind) ?? 'plain'
  );
}

export function isBridge(kind: DeviceKind): boolean {
  return kind === 'bridge' || kind === 'container-bridge';
}

export function isDown(node: NodeView, device: string): boolean {
  const link = node.link(device);
  return link !== undefined && (!link.up || link.state === 'DOWN' || link.state === 'LOWERLAYERDOWN');
}

// Under IPVS a node holds every service's address, so these lists can be long.
const byAddress = memoize((addresses: readonly Address[]) => groupBy(addresses, (entry) => entry.address));
const byDevice = memoize((addresses: readonly Address[]) => groupBy(addresses, (entry) => entry.device));

export function devicesHolding(node: NodeView, address: string): string[] {
  const addresses = node.entries('addresses');
  return (
    (addresses &&
      byAddress(addresses)
        .get(address)
        ?.map((entry) => entry.device)) ??
    []
  );
}

/** A device's addresses of one family, without link-local ones for IPv6, where every device has one. */
export function addressesOf(node: NodeView, device: string, family: IpFamily): Address[] {
  const addresses = node.entries('addresses');
  const own = (addresses && byDevice(addresses).get(device)) ?? [];
  return own.filter(({ address }) => familyOf(address) === family && (family === 4 || isRoutable(address)));
}

export function subnetOf({ address, prefixLength }: Address): string {
  return `${address}/${prefixLength}`;
}

/** The address that the kernel picks for a device: one beside the next hop, else its first, else the node's first. */
export function preferredAddress(node: NodeView, device: string | undefined, nextHop: string): string | undefined {
  const family = familyOf(nextHop);
  const isUsable = (entry: Address): boolean =>
    familyOf(entry.address) === family && !entry.secondary && isRoutable(entry.address);
  const own = addressesOf(node, device ?? '', family).filter(isUsable);
  const chosen = own.find((entry) => contains(subnetOf(entry), nextHop)) ?? own[0];
  if (node.has('addresses')) return (chosen ?? node.entries('addresses')?.find(isUsable))?.address;
  return node.routesTo(nextHop)?.find((route) => route.source && route.device === device)?.source;
}

export function internalAddress(node: NodeView, family: IpFamily): string | undefined {
  return node.kube?.internalIps.find((address) => familyOf(address) === family);
}

export function deviceSetting(family: IpFamily, device: string, name: string): string {
  return `net.ipv${family}.conf.${device.replaceAll('.', '/')}.${name}`;
}
