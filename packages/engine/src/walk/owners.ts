// Which node an address belongs to. This is all that the walk knows of the network between nodes.
import type { Address, KubeEndpointSlice, KubePod } from '@podpath/snapshot/wire';
import { advertisedAddresses, allocationsIn, leasedRanges } from '../cni/index.ts';
import {
  acrossNodes,
  type ClusterView,
  distinct,
  isRoutable,
  memoize,
  type NodeView,
  noted,
  rangeFinder,
} from '../view/index.ts';

/** Every node holds the service addresses on these. */
const SHARED_DEVICES = ['kube-ipvs0', 'nodelocaldns'];

const ownAddresses = memoize((addresses: readonly Address[]) =>
  addresses
    .filter(({ device, address }) => !SHARED_DEVICES.includes(device) && isRoutable(address))
    .map(({ address }) => address),
);

/** Its own addresses, and those that NAT leads to it. */
export const hostAddresses = noted((node: NodeView): string[] => {
  const held = node.entries('addresses');
  const { internalIps = [], externalIps = [] } = node.kube ?? {};
  return distinct([...internalIps, ...externalIps, ...advertisedAddresses(node), ...(held ? ownAddresses(held) : [])]);
});

type OwnerFinder = (key: string) => { node: string } | undefined;

function exactFinder(items: readonly { range: string; node: string }[]): OwnerFinder {
  const byKey = new Map(items.toReversed().map((item) => [item.range, item]));
  return (key) => byKey.get(key);
}

/** Finds the first node that has a key. */
function ownerBy(
  keysOf: (node: NodeView) => readonly string[],
  finderAmong: typeof exactFinder = exactFinder,
): (view: ClusterView, key: string) => NodeView | undefined {
  const finderIn = acrossNodes(keysOf, (nodes) =>
    finderAmong(nodes.flatMap((node) => keysOf(node).map((range) => ({ range, node: node.name })))),
  );
  return (view, key) => view.node(finderIn(view)(key)?.node);
}

const holderOf = ownerBy(hostAddresses);
const probePodOwner = ownerBy((node) => node.podAddresses);
const podCidrOwner = ownerBy((node) => node.kube?.podCidrs ?? [], rangeFinder);
const leaseOwner = ownerBy(leasedRanges, rangeFinder);

export const wireguardOwner = ownerBy(
  (node) => node.entries('wireguardDevices')?.flatMap(({ publicKey }) => publicKey ?? []) ?? [],
);

const allocationFinder = memoize((allocations: ReturnType<typeof allocationsIn>) =>
  rangeFinder(allocations.flatMap(({ node, ranges }) => ranges.map((range) => ({ range, node })))),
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
  return likely.find((node) => hostAddresses(node).includes(address)) ?? holderOf(view, address);
}

/** The node of a pod that is known to exist. */
export function knownPodOwner(view: ClusterView, address: string): NodeView | undefined {
  const [pods, slices] = [view.entries('pods'), view.entries('endpointSlices')];
  const name = (pods && podIndex(pods).get(address)) ?? (slices && endpointIndex(slices).get(address));
  return probePodOwner(view, address) ?? view.node(name);
}

/** The node whose range holds the address. A CNI that hands out ranges itself ignores `spec.podCIDR`. */
function rangeOwner(view: ClusterView, address: string): NodeView | undefined {
  const allocations = allocationsIn(view.entries('cniResources') ?? []);
  if (allocations.length > 0) return view.node(allocationFinder(allocations)(address)?.node);
  return podCidrOwner(view, address) ?? leaseOwner(view, address);
}

export function podOwner(view: ClusterView, address: string): NodeView | undefined {
  return hostOwner(view, address) ? undefined : (knownPodOwner(view, address) ?? rangeOwner(view, address));
}
