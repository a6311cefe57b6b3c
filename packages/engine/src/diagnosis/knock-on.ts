import type { ProbeKind } from '@podpath/snapshot/wire';
import { type ClusterView, dnsNodes, groupBy, type Probe } from '../view/index.ts';

const DNS_KINDS: readonly ProbeKind[] = ['dns', 'dns-direct', 'dns-upstream'];
const SERVICE_KINDS: readonly ProbeKind[] = ['service', 'host-service', 'nodeport', 'load-balancer'];
const POD_KINDS: readonly ProbeKind[] = ['pod', 'pod-udp', 'pod-large', 'pod-icmp', 'host-pod'];

/** What cannot work while a probe of some kind fails on the same path. */
const DEPENDANTS: Partial<Record<ProbeKind, readonly ProbeKind[]>> = {
  pod: [...POD_KINDS, ...SERVICE_KINDS, ...DNS_KINDS],
  'pod-udp': ['pod-large', ...DNS_KINDS],
  'host-pod': ['host-service', 'nodeport', 'load-balancer'],
  service: ['host-service', 'dns', 'dns-upstream'],
  dns: ['dns-upstream'],
};

/** The failures that follow from those that a cause explains: a dead tunnel also kills services and DNS. */
export function knockOnFailures(view: ClusterView, explained: readonly Probe[]): Probe[] {
  const dnsServers = new Set(dnsNodes(view));
  const brokenPodPaths = explained.filter((probe) => probe.kind === 'pod');
  const brokenNodes = new Set(brokenPodPaths.flatMap((probe) => [probe.from, probe.to]));

  function dependsOn(probe: Probe, root: Probe): boolean {
    if (!DEPENDANTS[root.kind]?.includes(probe.kind)) return false;
    // A probe with no peer goes wherever a service sends it; a node cut off from its own gateway reaches nothing.
    if (root.to === undefined || (root.kind === 'pod' && root.to === root.from)) return true;
    if (probe.to !== undefined) return probe.to === root.to && probe.family === root.family;
    return !DNS_KINDS.includes(probe.kind) || dnsServers.size === 0 || dnsServers.has(root.to);
  }

  /** In a large cluster most nodes do not probe the broken one, yet services still send them there. */
  function landsOnBrokenNode(probe: Probe): boolean {
    const forwardsToAnyPod = probe.kind === 'nodeport' || probe.kind === 'load-balancer';
    if (forwardsToAnyPod) return brokenNodes.size > 0;
    if (probe.to !== undefined && probe.kind !== 'dns-direct') return false;
    const passesTo = (to: string | undefined): boolean =>
      to === probe.from || view.probes.passes({ kind: 'pod', from: probe.from, to }) === true;
    const isBackend = (node: string | undefined): boolean =>
      SERVICE_KINDS.includes(probe.kind) || (DNS_KINDS.includes(probe.kind) && dnsServers.has(node ?? ''));
    for (const node of brokenNodes) if (isBackend(node) && !passesTo(node)) return true;
    return false;
  }

  /** In a large cluster a node seldom probes the DNS servers' pods, but one that reaches no peer reaches none of them. */
  function asksFromCutOffNode({ kind, from, to, family }: Probe): boolean {
    if (!DNS_KINDS.includes(kind) || !brokenNodes.has(from)) return false;
    const servers = to === undefined ? [...dnsServers] : [to];
    const toPeers = view.probes
      .from(from)
      .filter((own) => own.kind === 'pod' && own.family === family && own.to !== from);
    return servers.some((server) => server !== from) && toPeers.length > 1 && toPeers.every(({ ok }) => !ok);
  }

  // CoreDNS is a pod too, and needs the way out.
  const upstreamIsCut = explained.some(
    ({ kind, from }) => kind === 'egress' && (dnsServers.size === 0 || dnsServers.has(from)),
  );
  // A node that has lost its service rules has lost those of its node ports with them.
  const withoutServices = new Set(explained.filter(({ kind }) => kind === 'service').map(({ from }) => from));
  const roots = groupBy(explained, (probe) => probe.from);
  return view.probes.failing.filter(
    (probe) =>
      roots.get(probe.from)?.some((root) => dependsOn(probe, root)) ||
      landsOnBrokenNode(probe) ||
      asksFromCutOffNode(probe) ||
      (probe.kind === 'nodeport' && withoutServices.has(probe.to ?? '')) ||
      (upstreamIsCut && probe.kind === 'dns-upstream'),
  );
}
