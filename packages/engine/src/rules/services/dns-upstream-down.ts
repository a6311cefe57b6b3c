// Outside names fail. CoreDNS forwards them, unless a node-local cache does so itself.
import { investigate, NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, distinct, dnsNodes, dnsPods, dnsService, listOf, type Probe } from '../../view/index.ts';
import { readLogs } from '../daemons.ts';
import type { Description } from '../rule.ts';
import { cacheUpstreamsOf, type Upstreams, upstreamsOf } from './corefile.ts';
import { dnsWorkload, nameserversOf, sendersOf } from './dns.ts';
import { asksCache, cachePodOn } from './dns-cache.ts';

const MOST_LOOK_UPS = 3;

/** The program that sends outside names out of the cluster. */
interface Forwarder {
  title: string;
  isCache: boolean;
  nodes: string[];
  upstreams?: Upstreams;
}

function forwarderOf(view: ClusterView, probes: readonly Probe[]): Forwarder {
  const upstreams = cacheUpstreamsOf(view);
  const inCluster = [...(upstreams?.otherZones ?? []), ...(dnsService(view)?.clusterIps ?? [])];
  const passesOn = upstreams?.addresses.some((address) => inCluster.includes(address));
  return !passesOn && probes.every((probe) => asksCache(view, probe))
    ? { title: 'the node-local cache', isCache: true, nodes: sendersOf(probes), upstreams }
    : { title: 'CoreDNS', isCache: false, nodes: dnsNodes(view), upstreams: upstreamsOf(view) };
}

/** What in the collected settings may keep it from resolving outside names. */
function suspectSetting(view: ClusterView, { title, nodes, upstreams }: Forwarder): string | undefined {
  if (upstreams?.forwards === false) return `The Corefile of ${title} has no \`forward\` for outside names.`;
  if (!upstreams || upstreams.usesNodeResolver) {
    const bare = nodes.filter((node) => nameserversOf(view, node)?.length === 0);
    return bare.length > 0
      ? `The resolv.conf of ${listOf(bare)} names no server. Unless the kubelet is given another file, ${title} inherits it.`
      : undefined;
  }
  // The Corefile names resolvers that the nodes do not use. If pods there reach the outside, the cluster is not
  // air-gapped, so those resolvers are the suspects.
  const { addresses } = upstreams;
  const [wayOut] = nodes.filter((from) => view.probes.passes({ kind: 'egress', from }));
  const isShared = nodes.some((node) => nameserversOf(view, node)?.some((address) => addresses.includes(address)));
  if (addresses.length === 0 || isShared || !wayOut) return undefined;
  return `The Corefile of ${title} forwards to ${listOf(addresses)} instead of its resolv.conf, and pods on ${wayOut} do reach the outside.`;
}

/** Outside names that never resolved may be meant not to, unless a setting explains it. */
export function isExplainedBySettings(view: ClusterView, probes: readonly Probe[]): boolean {
  return probes.length > 0 && suspectSetting(view, forwarderOf(view, probes)) !== undefined;
}

export function describeUpstream(view: ClusterView, probes: readonly Probe[]): Description {
  const forwarder = forwarderOf(view, probes);
  const { title, isCache, nodes, upstreams } = forwarder;
  const askers = sendersOf(probes);
  const resolving = askers.filter((from) => view.probes.passes({ kind: 'dns', from }));
  const named = upstreams?.addresses ?? [];
  const resolvers = distinct(named.length > 0 ? named : nodes.flatMap((node) => nameserversOf(view, node) ?? []));
  const lookUps = resolvers.slice(0, MOST_LOOK_UPS).map((resolver) => sh`nslookup kubernetes.io ${resolver}`);
  const {
    configMap = isCache ? 'configmap/node-local-dns' : 'configmap/coredns',
    namespace = dnsWorkload(view).namespace,
  } = upstreams ?? {};
  const look = `See where ${title} forwards to, and point \`forward .\` at resolvers that answer`;
  const evidence = [
    `Look-ups of an outside name fail from pods on ${listOf(askers)}.`,
    resolving.length > 0 ? `Cluster names resolve on ${listOf(resolving)}.` : undefined,
    suspectSetting(view, forwarder) ??
      (named.length > 0 ? `The Corefile of ${title} forwards to ${listOf(named)}.` : undefined),
  ];
  return {
    seenIn: { cluster: ['configMaps'] },
    toConfirm: upstreams?.forwards !== false && `Look for timeouts in the log of ${title}.`,
    nodes,
    summary: `Outside names do not resolve through ${title}.`,
    evidence: distinct(evidence).map((text) => ({ text })),
    fix: [
      ...readLogs(
        `Read the log of ${title}`,
        isCache ? nodes.map((node) => cachePodOn(view, node)) : (dnsPods(view) ?? []),
      ),
      withKubectl({ purpose: 'investigate', title: look, disruption: NO_DISRUPTION }, [
        sh`kubectl --namespace=${namespace} get ${configMap} --output=yaml`,
      ]),
      ...investigate('Ask the upstream from the node', nodes, lookUps, 'It answers.'),
    ],
  };
}
