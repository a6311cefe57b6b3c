import { type ClusterView, dnsNodes, groupBy, meaningOf, type Probe } from '../view/index.ts';

const isDns = (probe: Probe): boolean => meaningOf(probe).target === 'dns';

/** The failures that follow from those that a cause explains: a dead tunnel also kills services and DNS. */
export function knockOnFailures(view: ClusterView, explained: readonly Probe[]): Probe[] {
  const dnsServers = new Set(dnsNodes(view));
  const brokenPodPaths = explained.filter((probe) => probe.kind === 'pod');
  const brokenNodes = new Set(brokenPodPaths.flatMap((probe) => [probe.from, probe.to]));

  function dependsOn(probe: Probe, root: Probe): boolean {
    if (!meaningOf(probe).dependsOn.includes(root.kind)) return false;
    // A probe with no peer goes wherever a service sends it; a node cut off from its own gateway reaches nothing.
    if (root.to === undefined || (root.kind === 'pod' && root.to === root.from)) return true;
    if (probe.to !== undefined) return probe.to === root.to && probe.family === root.family;
    return !isDns(probe) || dnsServers.size === 0 || dnsServers.has(root.to);
  }

  /** In a large cluster most nodes do not probe the broken one, yet services still send them there. */
  function landsOnBrokenNode(probe: Probe): boolean {
    const forwardsToAnyPod = probe.kind === 'nodeport' || probe.kind === 'load-balancer';
    if (forwardsToAnyPod) return brokenNodes.size > 0;
    if (probe.to !== undefined && probe.kind !== 'dns-direct') return false;
    const passesTo = (to: string | undefined): boolean =>
      to === probe.from || view.probes.passes({ kind: 'pod', from: probe.from, to }) === true;
    const isBackend = (node: string | undefined): boolean =>
      meaningOf(probe).target === 'service' || (isDns(probe) && dnsServers.has(node ?? ''));
    for (const node of brokenNodes) if (isBackend(node) && !passesTo(node)) return true;
    return false;
  }

  /** In a large cluster a node seldom probes the DNS servers' pods, but one that reaches no peer reaches none of them. */
  function asksFromCutOffNode(probe: Probe): boolean {
    const { from, to, family } = probe;
    if (!isDns(probe) || !brokenNodes.has(from)) return false;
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
