// What a node's own tables say of it, for captures with few or no Kubernetes objects.
import { type Chunk, type Fact, type IpFamily, isCollected, type NodeFacts, type Route } from '@podpath/snapshot/wire';
import { contains, distinct, familyOf, isRoutable, memoize, type NodeView, stableEntries } from '../../view/index.ts';

export interface LocalAddress {
  address: string;
  device: string;
  /** The subnet that it makes reachable without a gateway, if known. */
  subnet?: string;
}

interface RouteDigest {
  /** Routes with no gateway: the node's own links, pods and blackholes. */
  own: Route[];
  /** One route for each device and protocol. */
  samples: Route[];
}

const CONTAINER_BRIDGE =
  /^(docker\d|docker_gwbridge|br-[0-9a-f]{12}$|cni\d|cni-podman|podman\d|nerdctl\d|virbr\d|lx[cd]br\d|incusbr\d|kube-ipvs|kube-bridge|nodelocaldns)/;

/** A device that leads to no other machine: a container or VM manager's bridge, or a holder of service addresses. */
export function isContainerBridge(device = ''): boolean {
  return CONTAINER_BRIDGE.test(device);
}

const sampleOf = (routes: readonly Route[]): Route[] => [
  ...new Map(routes.map((route) => [`${route.device} ${route.protocol} ${!route.gateway}`, route])).values(),
];

const digestOfChunk = memoize((chunk: Chunk<Route>): RouteDigest => {
  const main = chunk.entries.filter((route) => route.table === undefined);
  return { own: main.filter((route) => !route.gateway), samples: sampleOf(main) };
});

const digestOf = memoize((fact: Fact<Route>): RouteDigest => {
  const digests = isCollected(fact) ? fact.chunks.map(digestOfChunk) : [];
  return { own: digests.flatMap(({ own }) => own), samples: sampleOf(digests.flatMap(({ samples }) => samples)) };
});

export function routeFact(node: NodeView, family: IpFamily): Fact<Route> | undefined {
  return family === 4 ? node.facts.routes : node.facts.routes6;
}

/** The main table's routes that have no gateway. */
export function ownRoutes(node: NodeView, family: IpFamily): Route[] {
  const fact = routeFact(node, family);
  return fact ? digestOf(fact).own : [];
}

/** One route of the main table for each device and protocol in it. */
export function sampleRoutes(node: NodeView, family: IpFamily): Route[] {
  const fact = routeFact(node, family);
  return fact ? digestOf(fact).samples : [];
}

export function routesOver(node: NodeView, family: IpFamily, device: string): boolean {
  return sampleRoutes(node, family).some((route) => route.device === device);
}

/** The devices that its links or routes name. */
export function deviceNames(node: NodeView): string[] {
  const routed = [...sampleRoutes(node, 4), ...sampleRoutes(node, 6)].map((route) => route.device);
  return distinct([...routed, ...(node.entries('links') ?? []).map((link) => link.name)]);
}

const addressesIn = memoize((facts: NodeFacts): LocalAddress[] => {
  const listed = stableEntries(facts.addresses)?.filter(({ device }) => device !== 'kube-ipvs0');
  const routes = (): Route[] => [facts.routes, facts.routes6].flatMap((fact) => (fact ? digestOf(fact).own : []));
  const addresses =
    listed?.map(({ address, device, prefixLength }) => ({ address, device, subnet: `${address}/${prefixLength}` })) ??
    routes().flatMap(({ source, device, destination }) =>
      source && device ? [{ address: source, device, subnet: destination }] : [],
    );
  return addresses.filter(({ address }) => isRoutable(address));
});

/** Its routable addresses: from `ip addr`, else from the sources of its routes. */
export function localAddresses(node: NodeView): LocalAddress[] {
  return addressesIn(node.facts);
}

export function deviceHolding(node: NodeView, address: string | undefined): string | undefined {
  return localAddresses(node).find((local) => local.address === address)?.device;
}

export function addressOn(node: NodeView, device: string | undefined, family: IpFamily): string | undefined {
  return localAddresses(node).find((local) => local.device === device && familyOf(local.address) === family)?.address;
}

/** Its InternalIP, else the address of the device that has its default route. */
export function primaryAddress(node: NodeView, family: IpFamily): string | undefined {
  const internal = node.kube?.internalIps.find((address) => familyOf(address) === family);
  return internal ?? addressOn(node, node.defaultRoutes(family)?.find((route) => !route.table)?.device, family);
}

/** Whether it reaches an address without a gateway. Undefined if its tables do not say. */
export function isOnLink(node: NodeView, address: string): boolean | undefined {
  const family = familyOf(address);
  if (isCollected(routeFact(node, family))) {
    return ownRoutes(node, family).some(
      ({ type, destination, device }) => !type && contains(destination, address) && !isContainerBridge(device),
    );
  }
  if (!node.has('addresses')) return undefined;
  return localAddresses(node).some(
    ({ subnet = '', device }) => contains(subnet, address) && !isContainerBridge(device),
  );
}

export function podCidrsOf(node: NodeView, family: IpFamily): string[] {
  return node.kube?.podCidrs.filter((range) => familyOf(range) === family) ?? [];
}
