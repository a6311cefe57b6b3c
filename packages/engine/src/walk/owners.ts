// Which node an address belongs to. This is all that the walk knows of the network between nodes.
import type { Address, KubeEndpointSlice, KubePod } from '@podpath/snapshot/wire';
import { advertisedAddresses, allocationsIn, leasedRanges } from '../cni/index.ts';
import { type ClusterView, contains, distinct, isRoutable, memoize, type NodeView } from '../view/index.ts';

/** Every node holds the service addresses on these. */
const SHARED_DEVICES = ['kube-ipvs0', 'nodelocaldns'];

const ownAddresses = memoize((addresses: readonly Address[]) =>
  addresses
    .filter(({ device, address }) => !SHARED_DEVICES.includes(device) && isRoutable(address))
    .map(({ address }) => address),
);

/** Its own addresses, and those that NAT leads to it. */
export const hostAddresses = memoize((node: NodeView): string[] => {
  const held = node.entries('addresses');
  const { internalIps = [], externalIps = [] } = node.kube ?? {};
  return distinct([...internalIps, ...externalIps, ...advertisedAddresses(node), ...(held ? ownAddresses(held) : [])]);
});

function indexBy(view: ClusterView, keysOf: (node: NodeView) => string[]): Map<string, NodeView> {
  return new Map(view.nodes.toReversed().flatMap((node) => keysOf(node).map((key) => [key, node] as const)));
}

const hostIndex = memoize((view: ClusterView) => indexBy(view, hostAddresses));
const probePodIndex = memoize((view: ClusterView) => indexBy(view, (node) => node.podAddresses));
const wireguardIndex = memoize((view: ClusterView) =>
  indexBy(view, (node) => node.entries('wireguardDevices')?.flatMap(({ publicKey }) => publicKey ?? []) ?? []),
);
const podIndex = memoize(
  (pods: readonly KubePod[]) =>
    new Map(pods.flatMap(({ hostNetwork, ips, node }) => (hostNetwork ? [] : ips.map((ip) => [ip, node] as const)))),
);
const endpointIndex = memoize(
  (slices: readonly KubeEndpointSlice[]) =>
    new Map(slices.flatMap(({ endpoints }) => endpoints.map(({ address, node }) => [address, node] as const))),
);

/** Several nodes may hold one address, so the nodes that the packet concerns are asked first. */
export function hostOwner(view: ClusterView, address: string, ...likely: NodeView[]): NodeView | undefined {
  return likely.find((node) => hostAddresses(node).includes(address)) ?? hostIndex(view).get(address);
}

export function wireguardOwner(view: ClusterView, publicKey: string): NodeView | undefined {
  return wireguardIndex(view).get(publicKey);
}

/** The node of a pod that is known to exist. */
export function knownPodOwner(view: ClusterView, address: string): NodeView | undefined {
  const [pods, slices] = [view.entries('pods'), view.entries('endpointSlices')];
  const name = (pods && podIndex(pods).get(address)) ?? (slices && endpointIndex(slices).get(address));
  return probePodIndex(view).get(address) ?? view.node(name);
}

/** The node whose range holds the address. A CNI that hands out ranges itself ignores `spec.podCIDR`. */
function rangeOwner(view: ClusterView, address: string): NodeView | undefined {
  const holds = (range: string): boolean => contains(range, address);
  const allocations = allocationsIn(view.entries('cniResources') ?? []);
  if (allocations.length > 0) return view.node(allocations.find(({ ranges }) => ranges.some(holds))?.node);
  return (
    view.nodes.find((node) => node.kube?.podCidrs.some(holds)) ??
    view.nodes.find((node) => leasedRanges(node).some(holds))
  );
}

const podOwnersFound = memoize((_view: ClusterView) => new Map<string, NodeView | undefined>());

/** Remembered, since going through the ranges means going through every node. */
export function podOwner(view: ClusterView, address: string): NodeView | undefined {
  const found = podOwnersFound(view);
  if (!found.has(address) && !hostOwner(view, address))
    found.set(address, knownPodOwner(view, address) ?? rangeOwner(view, address));
  return found.get(address);
}
