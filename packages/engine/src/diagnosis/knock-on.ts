// What fails in the wake of an explained failure is that cause's impact, and no second fault.
import {
  type ClusterView,
  dnsEndpoints,
  dnsNodes,
  groupBy,
  meaningOf,
  memoize,
  type Probe,
  probeService,
} from '../view/index.ts';

type Test = (probe: Probe) => boolean;

const isDns: Test = (probe) => meaningOf(probe).target === 'dns';
/** A `pod` probe to its own node aims at the pod's gateway, which is the host. */
const isToGateway: Test = ({ kind, from, to }) => kind === 'pod' && to === from;
const entersAtHost: Test = ({ kind }) => kind === 'nodeport' || kind === 'load-balancer';

function sendersOf(probes: readonly Probe[], test: Test): Set<string | undefined> {
  return new Set(probes.filter(test).map(({ from }) => from));
}

/** A probe needs a path that its own node has lost: a dead tunnel also kills services and DNS. */
function onSamePath(explained: readonly Probe[], dnsServers: ReadonlySet<string>): Test {
  const roots = groupBy(explained, ({ from }) => from);
  const needs = (probe: Probe, root: Probe): boolean => {
    if (!meaningOf(probe).dependsOn.includes(root.kind)) return false;
    // A probe with no peer goes wherever a service sends it; a node cut off from its own gateway reaches nothing.
    if (root.to === undefined || isToGateway(root)) return true;
    if (probe.to !== undefined) return probe.to === root.to && probe.family === root.family;
    return !isDns(probe) || dnsServers.size === 0 || dnsServers.has(root.to);
  };
  return (probe) => roots.get(probe.from)?.some((root) => needs(probe, root)) ?? false;
}

/** A pod that cannot exchange packets with its own host cannot leave through that host, or be reached through it. */
function behindDeadGateway(explained: readonly Probe[]): Test {
  const cutOff = new Set(explained.filter(isToGateway).map(({ from, family }) => `${family} ${from}`));
  return (probe) => {
    if (probe.kind === 'egress') return cutOff.has(`${probe.family} ${probe.from}`);
    return meaningOf(probe).target === 'pod' && cutOff.has(`${probe.family} ${probe.to}`);
  };
}

/** In a large cluster most nodes do not probe the broken one, yet services still send them there. */
function viaBrokenNode(view: ClusterView, explained: readonly Probe[], dnsServers: ReadonlySet<string>): Test {
  const brokenNodes = new Set(explained.filter(({ kind }) => kind === 'pod').flatMap(({ from, to }) => [from, to]));

  function landsThere(probe: Probe): boolean {
    if (entersAtHost(probe)) return brokenNodes.size > 0;
    if (probe.to !== undefined && probe.kind !== 'dns-direct') return false;
    const passesTo = (to: string | undefined): boolean =>
      to === probe.from || view.probes.passes({ kind: 'pod', from: probe.from, to }) === true;
    const isBackend = (node: string | undefined): boolean =>
      meaningOf(probe).target === 'service' || (isDns(probe) && dnsServers.has(node ?? ''));
    for (const node of brokenNodes) if (isBackend(node) && !passesTo(node)) return true;
    return false;
  }

  /** A node seldom probes the DNS servers' pods, but a node that reaches no peer reaches none of those either. */
  function asksFromThere(probe: Probe): boolean {
    const { from, to, family } = probe;
    if (!isDns(probe) || !brokenNodes.has(from)) return false;
    const servers = to === undefined ? [...dnsServers] : [to];
    const toPeers = view.probes
      .from(from)
      .filter((own) => own.kind === 'pod' && own.family === family && own.to !== from);
    return servers.some((server) => server !== from) && toPeers.length > 1 && toPeers.every(({ ok }) => !ok);
  }

  return (probe) => landsThere(probe) || asksFromThere(probe);
}

/** A host cannot pass on what arrives at its node ports if it has lost its service rules, or its way to the pods. */
function throughBrokenHost(explained: readonly Probe[]): Test {
  const withoutServices = sendersOf(explained, ({ kind }) => kind === 'service');
  const withoutPods = sendersOf(explained, ({ kind }) => kind === 'host-pod');
  return ({ kind, to }) => {
    if (kind === 'load-balancer') return withoutPods.size > 0;
    return kind === 'nodeport' && (withoutServices.has(to) || withoutPods.has(to));
  };
}

/** The cluster's DNS servers are pods too, and need the way out to look up outside names. */
function withoutUpstream(explained: readonly Probe[], dnsServers: ReadonlySet<string>): Test {
  const isCut = explained.some(
    ({ kind, from }) => kind === 'egress' && (dnsServers.size === 0 || dnsServers.has(from)),
  );
  return ({ kind }) => isCut && kind === 'dns-upstream';
}

/** The nodes with a ready endpoint of podpath's own service, or, where that is not known, of any. */
const servingNodes = memoize((view: ClusterView) => {
  const service = probeService(view);
  const all =
    (service && view.endpointsOf(service)) ?? view.entries('endpointSlices')?.flatMap((slice) => slice.endpoints);
  return new Set(all?.filter(({ ready }) => ready).map(({ node }) => node));
});

/**
 * Once a dead node's endpoints are withdrawn, services send nothing more to it. From then on it explains only the
 * probes that aim at it, and DNS if no other node serves that. Otherwise it would hide every later outage of services.
 */
function leadsToWithdrawnNode(view: ClusterView, { to }: Probe): boolean {
  const node = view.node(to);
  const isDead = node !== undefined && view.clusterFresh && node.kube?.ready === false && view.isSilent(node);
  return isDead && !servingNodes(view).has(to);
}

function needsWithdrawnNode(view: ClusterView, towards: readonly Probe[], dnsServers: ReadonlySet<string>): Test {
  const withdrawn = new Set(towards.map(({ to }) => to));
  const hasOtherServer = dnsEndpoints(view)?.some(({ ready, node }) => ready && !withdrawn.has(node));
  const servedDns = !hasOtherServer && [...dnsServers].some((node) => withdrawn.has(node));
  return (probe) => withdrawn.has(probe.to) || (servedDns && isDns(probe));
}

/** The failures that follow from those that a cause explains. */
export function knockOnFailures(view: ClusterView, explained: readonly Probe[]): Probe[] {
  const { failing } = view.probes;
  const dnsServers = new Set(dnsNodes(view));
  // The failures behind a dead gateway have a wake of their own, such as outside names after a DNS pod's egress.
  const behindGateways = failing.filter(behindDeadGateway(explained));
  const parts = groupBy([...explained, ...behindGateways], (probe) => leadsToWithdrawnNode(view, probe));
  const roots = parts.get(false) ?? [];
  const tests = [
    needsWithdrawnNode(view, parts.get(true) ?? [], dnsServers),
    onSamePath(roots, dnsServers),
    viaBrokenNode(view, roots, dnsServers),
    throughBrokenHost(roots),
    withoutUpstream(roots, dnsServers),
  ];
  return [...new Set([...behindGateways, ...failing.filter((probe) => tests.some((follows) => follows(probe)))])];
}
