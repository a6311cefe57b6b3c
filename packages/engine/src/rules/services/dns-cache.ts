// A DNS cache on each node, which pods ask in place of the cluster's DNS servers. It is reached in one of three ways:
// - At a link-local address that the kubelet hands to pods: kubespray's way, and the only one under IPVS.
// - At the DNS Service's own address as well, which it takes over on its node.
// - Through Cilium's local redirect policy. It then runs on the pod network, and holds no address of its own.
import type { KubePod } from '@podpath/snapshot/wire';
import {
  type ClusterView,
  contains,
  distinct,
  dnsService,
  flagIn,
  groupBy,
  memoize,
  type Probe,
} from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';
import { cacheUpstreamsOf } from './corefile.ts';

const CACHE_POD = /(^|-)node-?local-?dns(-|$)/;
const CACHE_DEVICE = 'nodelocaldns';
const LINK_LOCAL = '169.254.0.0/16';

const cachePodsIn = memoize((pods: readonly KubePod[]) =>
  groupBy(
    pods.filter(({ name }) => CACHE_POD.test(name)),
    ({ node }) => node,
  ),
);

/** By node. */
export function cachePods(view: ClusterView): ReadonlyMap<string | undefined, KubePod[]> {
  const pods = view.entries('pods');
  return pods ? cachePodsIn(pods) : new Map();
}

/** Where it is replaced, the pod that works counts. */
export function cachePodOn(view: ClusterView, node: string): KubePod | undefined {
  const pods = cachePods(view).get(node) ?? [];
  return pods.find((pod) => !troubleOf(pod)) ?? pods[0];
}

/** The addresses at which a node's cache answers, as far as they are known. */
export function cacheAddresses(view: ClusterView, node: string): string[] {
  const pod = cachePodOn(view, node);
  const flagged = (pod?.containers ?? []).flatMap(
    ({ args }) => (flagIn(args, '-localip') ?? flagIn(args, '--localip'))?.split(',') ?? [],
  );
  const held =
    view
      .node(node)
      ?.entries('addresses')
      ?.filter(({ device }) => device === CACHE_DEVICE) ?? [];
  return distinct([
    ...flagged,
    ...held.map(({ address }) => address),
    ...((pod && cacheUpstreamsOf(view)?.binds) ?? []),
    ...((pod?.hostNetwork === false && dnsService(view)?.clusterIps) || []),
  ]);
}

/** Whether a probe's query goes to the cache of its own node. */
export function asksCache(view: ClusterView, { kind, from, address }: Probe): boolean {
  if (kind !== 'dns' && kind !== 'dns-upstream') return false;
  const asked = address ?? view.node(from)?.entries('podResolver')?.[0]?.nameservers[0];
  const pod = cachePodOn(view, from);
  if (asked === undefined) return pod !== undefined;
  const addresses = cacheAddresses(view, from);
  if (contains(LINK_LOCAL, asked) || addresses.includes(asked)) return true;
  // A pasted table shows no flags. A cache that crashes just where DNS fails is then taken to hold the address.
  return addresses.length === 0 && pod !== undefined && troubleOf(pod) === 'crashing';
}

/** Another program that holds port 53 on every address of the node keeps a cache on the host's network from starting. */
export function isPortTaken(view: ClusterView, node: string): boolean {
  const sockets = cachePodOn(view, node)?.hostNetwork === false ? [] : view.node(node)?.entries('sockets');
  return sockets?.some(({ port, address }) => port === 53 && ['*', '0.0.0.0', '::'].includes(address)) ?? false;
}
