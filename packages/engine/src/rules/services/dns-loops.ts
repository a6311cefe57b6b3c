// Finds where a forwarded query comes back to the program that sent it: CoreDNS, or a node-local cache.
import { type ClusterView, contains, distinct, dnsNodes, dnsPods, dnsService } from '../../view/index.ts';
import { cacheUpstreamsOf, upstreamsOf } from './corefile.ts';
import { nameserversOf } from './dns.ts';
import { cacheAddresses, cachePodOn, cachePods } from './dns-cache.ts';

export type Program = 'CoreDNS' | 'cache';

/** One step of a query. */
interface Hop {
  address: string;
  /** The address is from the node's resolv.conf. The kubelet may have been told to hand out another file. */
  isInherited: boolean;
}

export interface Loop extends Hop {
  program: Program;
  node?: string;
  /**
   * `itself`: the address is the program's own. `other`: it is the other program's, which forwards back.
   * `local`: it is a resolver on the node, such as systemd-resolved, whose own upstream is not collected.
   */
  leadsTo: 'itself' | 'other' | 'local';
  /** The loop is in the cache's zones for cluster names, and not in that for outside names. */
  isClusterZone?: true;
}

const isLoopback = (address: string): boolean => contains('127.0.0.0/8', address) || address === '::1';

function hopsOf(view: ClusterView, program: Program, node: string | undefined): Hop[] {
  const upstreams = program === 'cache' ? cacheUpstreamsOf(view) : upstreamsOf(view);
  const inherited = node !== undefined && (upstreams?.usesNodeResolver ?? true) ? nameserversOf(view, node) : [];
  return [
    ...(upstreams?.addresses ?? []).map((address) => ({ address, isInherited: false })),
    ...(inherited ?? []).map((address) => ({ address, isInherited: true })),
  ];
}

/** Which program takes a query that is sent to an address from a node. */
export function programAt(view: ClusterView, address: string, node: string | undefined): Program | undefined {
  if (node !== undefined && cacheAddresses(view, node).includes(address)) return 'cache';
  const servers = [...(dnsService(view)?.clusterIps ?? []), ...(dnsPods(view)?.flatMap(({ ips }) => ips) ?? [])];
  return servers.includes(address) ? 'CoreDNS' : undefined;
}

export function isRealResolver(view: ClusterView, address: string, node: string): boolean {
  return !isLoopback(address) && !programAt(view, address, node);
}

function loopOf(view: ClusterView, program: Program, node: string | undefined): Loop | undefined {
  const onHostNetwork = program === 'cache' && cachePodOn(view, node ?? '')?.hostNetwork !== false;
  const comesBack = (other: Program): boolean =>
    (other === 'cache' ? [node] : dnsNodes(view)).some((at) =>
      hopsOf(view, other, at).some(({ address }) => programAt(view, address, at) === program),
    );
  const leadsTo = ({ address }: Hop): Loop['leadsTo'] | undefined => {
    if (isLoopback(address)) return onHostNetwork ? 'local' : 'itself';
    // Cilium does not redirect the cache's own queries back to it.
    const isRedirected = program === 'cache' && !onHostNetwork && dnsService(view)?.clusterIps.includes(address);
    const next = isRedirected ? 'CoreDNS' : programAt(view, address, node);
    if (next === program) return 'itself';
    return next && comesBack(next) ? 'other' : undefined;
  };
  const loops = hopsOf(view, program, node).flatMap((hop) => {
    const end = leadsTo(hop);
    return end ? [{ ...hop, program, node, leadsTo: end }] : [];
  });
  const own = onHostNetwork && node !== undefined ? cacheAddresses(view, node) : [];
  const address = cacheUpstreamsOf(view)?.otherZones.find((target) => own.includes(target));
  if (address) return { address, isInherited: false, program, node, leadsTo: 'itself', isClusterZone: true };
  return loops.find((loop) => loop.leadsTo !== 'local') ?? loops[0];
}

/** One for each node on which the program loops. */
export function loopsOf(view: ClusterView, program: Program): Loop[] {
  const nodes = program === 'cache' ? distinct([...cachePods(view).keys()]) : dnsNodes(view);
  const places = program === 'CoreDNS' && nodes.length === 0 ? [undefined] : nodes;
  return places.flatMap((node) => loopOf(view, program, node) ?? []);
}
