// Two nodes joined by two cables and a VXLAN tunnel. Each has two pods on a bridge and one on a routed link.
import type { IpFamily } from '@podpath/snapshot/wire';

export const FAMILIES: IpFamily[] = [4, 6];
export const NODES = [1, 2];
export const PORTS = [80, 443, 8080];
export const CABLES = ['eth0', 'eth1'];
export const DEVICES = [...CABLES, 'cni0', 'cali0', 'flannel.1'];
export const MARKS = ['0x1', '0x2', '0x3', '0x4000'];

export const peerOf = (node: number): number => 3 - node;
export const nameOf = (node: number): string => `node-${node}`;

/** One numbering for both families: `at(4, 1, 0, 2)` is 10.1.0.2, and `at(6, 1, 0, 2)` is fd00:1:1::2. */
export function at(family: IpFamily, network: number, subnet: number, host: number): string {
  return family === 4 ? `10.${network}.${subnet}.${host}` : `fd00:${network}:${subnet + 1}::${host || ''}`;
}

export const SUBNET_LENGTH = { 4: 24, 6: 48 };
export const podRange = (family: IpFamily, node: number): string =>
  family === 4 ? `10.${node}.0.0/16` : `fd00:${node}::/32`;
export const subnet = (family: IpFamily, network: number, index: number): string =>
  `${at(family, network, index, 0)}/${SUBNET_LENGTH[family]}`;
export const cableAddress = (family: IpFamily, node: number, cable: number): string => at(family, 50, cable, node);
export const bridgeAddress = (family: IpFamily, node: number): string => at(family, node, 0, 1);
export const tunnelAddress = (family: IpFamily, node: number): string => at(family, node, 9, 1);
export const serviceAddresses = (family: IpFamily): string[] => [1, 2].map((host) => at(family, 96, 0, host));

export function macOf(node: number, device: string): string {
  return `02:00:00:00:0${node}:0${DEVICES.indexOf(device)}`;
}

export interface PodPlace {
  node: number;
  /** The node's end of its link. */
  device: string;
  isRouted: boolean;
  mac: string;
  address: Record<IpFamily, string>;
}

export const PODS: PodPlace[] = NODES.flatMap((node) =>
  ['veth2', 'veth3', 'cali0'].map((device, index) => {
    const isRouted = device === 'cali0';
    const address = (family: IpFamily): string => at(family, node, Number(isRouted), index + 2);
    return { node, device, isRouted, mac: `02:00:00:01:0${node}:0${index}`, address: { 4: address(4), 6: address(6) } };
  }),
);

export function hostAddresses(family: IpFamily, node: number): string[] {
  const cables = CABLES.map((_, cable) => cableAddress(family, node, cable));
  return [...cables, bridgeAddress(family, node), tunnelAddress(family, node)];
}

export function everyAddress(family: IpFamily): string[] {
  const hosts = NODES.flatMap((node) => hostAddresses(family, node));
  return [...PODS.map(({ address }) => address[family]), ...hosts, ...serviceAddresses(family)];
}

export function everyRange(family: IpFamily): string[] {
  const pods = NODES.flatMap((node) => [podRange(family, node), subnet(family, node, 0), subnet(family, node, 1)]);
  return [...pods, subnet(family, 50, 0), subnet(family, 50, 1), subnet(family, 96, 0)];
}
