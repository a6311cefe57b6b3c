// Load balancers whose address no node announces. No probe shows this: a node reaches such an address through its own
// kube-proxy rules, and only machines outside the cluster need the announcement.
import type { BalancerResource, KubePod, KubeService } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, groupBy, memoize, type NodeView } from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';
import {
  advertisementsOf,
  localNodesOf,
  type MetalLb,
  metalLbOf,
  OBSTACLES,
  type Obstacle,
  obstaclesOn,
  poolOfAddress,
} from './metallb.ts';

export interface Unannounced {
  service: KubeService;
  address?: string;
  reason: Obstacle | 'no address' | 'no advertisement' | 'no peer' | 'kube-vip';
  /** The nodes that would announce it but for that reason, or that are the nearest to doing so. */
  nodes: string[];
  /** The nodes that each obstacle keeps from announcing. */
  obstacles?: ReadonlyMap<Obstacle, string[]>;
  pool?: BalancerResource;
  advertisements?: readonly BalancerResource[];
}

/** A balancer without a ready endpoint is rightly not announced: that is the application's fault. */
const balancersIn = memoize((view: ClusterView): KubeService[] =>
  (view.entries('services') ?? []).filter(
    (service) => service.type === 'LoadBalancer' && (view.endpointsOf(service)?.some(({ ready }) => ready) ?? true),
  ),
);

const nodeAddressesIn = memoize(
  (view: ClusterView) =>
    new Set(view.nodes.flatMap(({ kube }) => (kube ? [...kube.internalIps, ...kube.externalIps] : []))),
);

/** A node answers for its own address without any announcement. */
function addressToAnnounce(view: ClusterView, service: KubeService): string | undefined {
  return (service.balancer?.ips ?? service.externalIps)?.find((address) => !nodeAddressesIn(view).has(address));
}

type Standing = { node: string; obstacles: Obstacle[] };

function blockedBy(standings: readonly Standing[]): Pick<Unannounced, 'reason' | 'nodes' | 'obstacles'> | undefined {
  const fewest = standings.reduce<number>(
    (least, { obstacles }) => Math.min(least, obstacles.length),
    OBSTACLES.length,
  );
  const nodesWith = (obstacle: Obstacle, among: readonly Standing[]): string[] =>
    among.filter(({ obstacles }) => obstacles.includes(obstacle)).map(({ node }) => node);
  const nearest = standings.filter(({ obstacles }) => obstacles.length === fewest);
  const reason = OBSTACLES.find((obstacle) => nodesWith(obstacle, nearest).length > 0);
  if (!reason) return undefined;
  const all = OBSTACLES.map((obstacle) => [obstacle, nodesWith(obstacle, standings)] as const);
  return { reason, nodes: nodesWith(reason, nearest), obstacles: new Map(all.filter(([, nodes]) => nodes.length > 0)) };
}

/** The services of one pool, or of none that is known. They share the work on the nodes. */
function unannouncedIn(
  view: ClusterView,
  metalLb: MetalLb,
  services: KubeService[],
  pool?: BalancerResource,
): Unannounced[] {
  const advertisements = pool ? advertisementsOf(metalLb, pool) : [];
  const about = (service: KubeService): Omit<Unannounced, 'reason' | 'nodes'> => ({
    service,
    address: addressToAnnounce(view, service),
    pool,
    advertisements,
  });
  const lacksPeers =
    metalLb.resources('BGPPeer').length === 0 && advertisements.every(({ kind }) => kind === 'BGPAdvertisement');
  if (pool && lacksPeers) {
    const reason = advertisements.length > 0 ? 'no peer' : 'no advertisement';
    return services.map((service) => ({ ...about(service), reason, nodes: [] }));
  }
  const standingOf = (node: NodeView): Standing => ({
    node: node.name,
    obstacles: obstaclesOn(view, metalLb, advertisements, node),
  });
  const standings = view.nodes.filter((node) => node.os === 'linux' && !node.isVirtual).map(standingOf);
  const able = new Set(standings.filter(({ obstacles }) => obstacles.length === 0).map(({ node }) => node));
  const forAll = able.size === 0 ? blockedBy(standings) : undefined;
  return services.flatMap((service) => {
    const local = localNodesOf(view, service);
    if (local && [...local].some((node) => able.has(node) || !view.node(node))) return [];
    const withPolicy = ({ node, obstacles }: Standing): Standing => ({
      node,
      obstacles: local?.has(node) ? obstacles : [...obstacles, 'endpoint'],
    });
    const blocked = local ? blockedBy(standings.map(withPolicy)) : forAll;
    return blocked ? [{ ...about(service), ...blocked }] : [];
  });
}

function underMetalLb(view: ClusterView, metalLb: MetalLb): Unannounced[] {
  const own = balancersIn(view).filter(({ balancer }) => balancer?.class === metalLb.lbClass);
  const waiting = own.filter(({ balancer }) => balancer?.ips.length === 0 && !balancer.hasHostname);
  const byPool = groupBy(
    own.filter((service) => addressToAnnounce(view, service)),
    (service) => poolOfAddress(metalLb, addressToAnnounce(view, service) ?? ''),
  );
  // An address outside every pool comes from some other balancer.
  if (metalLb.resources('IPAddressPool').length > 0) byPool.delete(undefined);
  return [
    ...waiting.map((service): Unannounced => ({ service, reason: 'no address', nodes: [] })),
    ...[...byPool].flatMap(([pool, services]) => unannouncedIn(view, metalLb, services, pool)),
  ];
}

/** kube-vip often holds only the API server's address. It announces Services where `svc_enable` is set. */
export function kubeVipPods(view: ClusterView): KubePod[] {
  const servesServices = ({ name, containers }: KubePod): boolean =>
    name.startsWith('kube-vip') && (containers?.some(({ env }) => env?.svc_enable === 'true') ?? false);
  return view.entries('pods')?.filter(servesServices) ?? [];
}

function underKubeVip(view: ClusterView): Unannounced[] {
  const pods = kubeVipPods(view);
  if (pods.length === 0 || !pods.every((pod) => troubleOf(pod) === 'crashing')) return [];
  const nodes = distinct(pods.map(({ node }) => node));
  return balancersIn(view).flatMap((service): Unannounced[] => {
    const address = addressToAnnounce(view, service);
    const isItsClass = service.balancer?.class?.startsWith('kube-vip.io/') ?? true;
    return address && isItsClass ? [{ service, address, reason: 'kube-vip', nodes }] : [];
  });
}

export function unannouncedBalancers(view: ClusterView): Unannounced[] {
  if (balancersIn(view).length === 0) return [];
  const metalLb = metalLbOf(view);
  return metalLb ? underMetalLb(view, metalLb) : underKubeVip(view);
}
