import type { Address, IpFamily } from '@podpath/snapshot/wire';
import { knownDevice } from '../cni/index.ts';
import {
  ADDRESS_BITS,
  contains,
  familyOf,
  groupBy,
  isRoutable,
  memoize,
  type NodeView,
  parseCidr,
} from '../view/index.ts';
import type { Encapsulation } from './types.ts';

/** `container-bridge` leads only to this node's own pods or containers. `opaque` forwards by rules of its own. */
export type DeviceKind = Encapsulation | 'container-bridge' | 'bridge' | 'bpf' | 'opaque' | 'plain';

/** `ip` shows a device's kind only with `-d`, so the usual names stand in for it. CNIs list their own. */
const KINDS_BY_NAME: [RegExp, DeviceKind][] = [
  [/^(cni\d+|cbr\d+|docker\d+|br-[\da-f]{12}|podman\d+|virbr\d+)$/, 'container-bridge'],
  [/^wg\d+$/, 'wireguard'],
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
  const ofCni = knownDevice(device)?.kind;
  if (ofCni) return ofCni === 'bridge' ? 'container-bridge' : ofCni;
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

function sharedBits({ address, prefixLength }: Address, other: string): number {
  const differing = (parseCidr(address)?.value ?? 0n) ^ (parseCidr(other)?.value ?? 0n);
  return Math.min(prefixLength, ADDRESS_BITS[6] - differing.toString(2).length);
}

/**
 * The source that the kernel picks: one of the device's addresses, or else of the node's. IPv4 prefers one beside the
 * next hop, and IPv6 the one most like the destination.
 */
export function preferredAddress(
  node: NodeView,
  device: string | undefined,
  destination: string,
  gateway?: string,
): string | undefined {
  const nextHop = gateway ?? destination;
  const family = familyOf(nextHop);
  const isUsable = (entry: Address): boolean =>
    familyOf(entry.address) === family && !entry.secondary && isRoutable(entry.address);
  const own = addressesOf(node, device ?? '', family).filter(isUsable);
  const all = node.entries('addresses');
  if (!all) {
    const routes = node.entries(family === 4 ? 'routes' : 'routes6');
    return routes?.find((route) => route.source && route.device === device)?.source;
  }
  if (family === 4)
    return (own.find((entry) => contains(subnetOf(entry), nextHop)) ?? own[0] ?? all.find(isUsable))?.address;
  const candidates = own.length > 0 ? own : all.filter(isUsable);
  return candidates.toSorted((a, b) => sharedBits(b, destination) - sharedBits(a, destination))[0]?.address;
}

export function internalAddress(node: NodeView, family: IpFamily): string | undefined {
  return node.kube?.internalIps.find((address) => familyOf(address) === family);
}

export function deviceSetting(family: IpFamily, device: string, name: string): string {
  return `net.ipv${family}.conf.${device.replaceAll('.', '/')}.${name}`;
}
