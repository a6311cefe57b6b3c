import type { KubePod } from '@podpath/snapshot/wire';
import type { Evidence } from '../../finding.ts';
import { investigate, NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  dnsEndpoints,
  dnsNodes,
  dnsPods,
  listOf,
  type Probe,
} from '../../view/index.ts';
import { deletePods, describePod, readLogs, troubleOf } from '../daemons.ts';
import type { Description, Rule, Some } from '../rule.ts';
import { caseOf, caseOfProbes } from '../suspects.ts';
import { upstreamsOf } from './corefile.ts';
import { dnsDeployment, dnsFailures, nameserversOf, restartDns } from './dns.ts';

const LINK_LOCAL = '169.254.0.0/16';

const sendersOf = (probes: readonly Probe[]): string[] => distinct(probes.map(({ from }) => from));
const isUnwell = (pod: KubePod): boolean => troubleOf(pod) !== undefined || pod.ready === false;

/** A node-local cache that does not answer, while the servers behind it may. */
function describeCache(view: ClusterView, probes: Some<Probe>): Description {
  const nodes = sendersOf(probes);
  const pods = nodes.flatMap((node) => view.podsOn(node)?.filter(({ name }) => /^node-?local-?dns/.test(name)) ?? []);
  const restart = {
    purpose: 'now',
    title: 'Restart the cache',
    disruption: 'DNS on the node is away for some seconds.',
  } as const;
  return {
    seenIn: { cluster: ['pods'] },
    toConfirm: !pods.some(isUnwell) && `On ${nodes[0]}, see whether the cache listens on ${probes[0].address}.`,
    nodes,
    summary: `The node-local DNS cache on ${listOf(nodes)} does not answer.`,
    evidence: [
      { text: `Queries to ${probes[0].address} fail from pods on ${listOf(nodes)}.` },
      ...pods.map((pod) => ({ node: pod.node, text: `${describePod(pod)}.` })),
    ],
    fix:
      pods.length > 0
        ? [...readLogs("Read the cache's log", pods), withKubectl(restart, deletePods(pods))]
        : investigate(
            'See whether the cache listens',
            nodes,
            ["ss -lnu 'sport = :53'"],
            'The link-local address is listed.',
          ),
  };
}

function describeServers(view: ClusterView, probes: readonly Probe[]): Description {
  const pods = dnsPods(view);
  const unwell = pods?.filter(isUnwell) ?? [];
  const hasNoEndpoint = dnsEndpoints(view)?.every(({ ready }) => !ready) ?? false;
  const mute = distinct(probes.filter(({ kind }) => kind === 'dns-direct').map(({ to }) => to));
  const isShown = probes.length > 0 && (unwell.length > 0 || hasNoEndpoint || mute.length > 0);
  const atFault = distinct([...unwell.map(({ node }) => node), ...mute]);
  const evidence: Evidence[] = [
    ...(probes.length > 0
      ? [
          {
            text: `Cluster names do not resolve on ${listOf(sendersOf(probes))}, while no probe of the way there fails.`,
          },
        ]
      : []),
    ...unwell.map((pod) => ({ node: pod.node, text: `${describePod(pod)}.` })),
    ...(hasNoEndpoint ? [{ text: 'The DNS service has no ready endpoint.' }] : []),
    ...mute.map((node) => ({ node, text: `The DNS pod on ${node} does not answer at its own address.` })),
  ];
  const scale = withKubectl({ purpose: 'now', title: 'Start CoreDNS', disruption: NO_DISRUPTION }, [
    sh`kubectl --namespace=kube-system scale ${dnsDeployment(view)} --replicas=2`,
  ]);
  const logs = readLogs("Read CoreDNS's log", unwell.length > 0 ? unwell : (pods ?? []));
  return {
    seenIn: { cluster: ['pods', 'endpointSlices'], probes: ['dns-direct'] },
    toConfirm:
      !isShown && 'From a pod, ask a DNS pod at its own address: nslookup kubernetes.default.svc.cluster.local POD_IP',
    severity: 'critical',
    nodes: atFault.length > 0 ? atFault : dnsNodes(view),
    summary: "The cluster's DNS servers do not answer, while the network to them works.",
    evidence,
    fix: pods?.length === 0 && hasNoEndpoint ? [scale] : [...logs, restartDns(view)],
  };
}

/** What in the collected state keeps CoreDNS from resolving outside names. */
function upstreamFlaw(view: ClusterView): string | undefined {
  const upstreams = upstreamsOf(view);
  if (upstreams?.forwards === false) return 'The Corefile has no `forward` for outside names.';
  if (upstreams && !upstreams.usesNodeResolver) return undefined;
  const bare = dnsNodes(view).filter((node) => nameserversOf(view, node)?.length === 0);
  return bare.length > 0 ? `The resolv.conf of ${listOf(bare)}, which CoreDNS inherits, names no server.` : undefined;
}

/** The Corefile names resolvers of its own, and the pod that asks them has a way out: no air gap is to blame. */
function ownResolvers(view: ClusterView): string | undefined {
  const { addresses = [], usesNodeResolver } = upstreamsOf(view) ?? {};
  const servers = dnsNodes(view);
  const hasWayOut = servers.some((from) => view.probes.passes({ kind: 'egress', from }));
  const isShared = servers.some((node) => nameserversOf(view, node)?.some((address) => addresses.includes(address)));
  if (addresses.length === 0 || usesNodeResolver || isShared || !hasWayOut) return undefined;
  return `The Corefile forwards to ${listOf(addresses)} instead of the node's resolver, and pods do reach the outside.`;
}

function describeUpstream(view: ClusterView, probes: Some<Probe>): Description {
  const nodes = dnsNodes(view);
  const flaw = upstreamFlaw(view);
  const { addresses = [], configMap = 'configmap/coredns' } = upstreamsOf(view) ?? {};
  const resolvers = distinct(
    addresses.length > 0 ? addresses : nodes.flatMap((node) => nameserversOf(view, node) ?? []),
  );
  const title = 'See where CoreDNS forwards to, and point `forward .` at resolvers that answer';
  const lookUps = resolvers.slice(0, 3).map((resolver) => sh`nslookup kubernetes.io ${resolver}`);
  return {
    seenIn: { node: ['resolver'], cluster: ['configMaps'] },
    toConfirm: !flaw && "Look for timeouts in CoreDNS's log.",
    nodes,
    summary: `Outside names do not resolve, while cluster names do: CoreDNS gets no answer from its upstream${resolvers.length > 0 ? `, ${listOf(resolvers)}` : ''}.`,
    evidence: [
      { text: `Outside names fail on ${listOf(sendersOf(probes))}.` },
      ...distinct([flaw ?? ownResolvers(view)]).map((text) => ({ text })),
    ],
    fix: [
      ...readLogs("Read CoreDNS's log", dnsPods(view) ?? []),
      withKubectl({ purpose: 'investigate', title, disruption: NO_DISRUPTION }, [
        sh`kubectl --namespace=kube-system get ${configMap} --output=yaml`,
      ]),
      ...investigate('Ask the upstream from the node', nodes, lookUps, 'It answers.'),
    ],
  };
}

/** No probe tried DNS, and none of its pods serves. */
function isDownUntested(view: ClusterView): boolean {
  const pods = dnsPods(view) ?? [];
  const allCrash = pods.length > 0 && pods.every((pod) => troubleOf(pod) === 'crashing');
  return allCrash && !view.nodes.some((node) => node.entries('probes')?.some(({ kind }) => kind === 'dns'));
}

/** Where the servers answer at their own addresses, a failure of the service address is not theirs. */
function blamesServers(view: ClusterView, { kind, from }: Probe): boolean {
  return kind === 'dns-direct' || view.probes.passes({ kind: 'dns-direct', from }) !== true;
}

export const dnsDown: Rule = {
  id: 'dns-down',
  title: 'DNS does not answer',
  group: 'services',
  firesWhen: 'DNS fails, for all names or only for outside ones, while the path to it works.',
  lookAlikes: [
    'DNS that fails because the pod network or kube-proxy does.',
    'Outside names that have never resolved, as in a cluster without a way out, unless the settings explain it.',
  ],
  remedy: "Read the log of CoreDNS or of the node's cache, mend what it names, and restart it.",
  needs: {},
  uses: { cluster: ['pods', 'endpointSlices'] },
  causedByUpgradeOf: ['dns', 'kubelet'],
  check({ view, unexplained, unclaimed }) {
    const failures = dnsFailures(view, unclaimed);
    const inside = failures.filter(({ kind }) => kind !== 'dns-upstream');
    const serversFail = inside.some(({ kind }) => kind === 'dns-direct') || dnsPods(view)?.some(isUnwell) === true;
    const isOfCache = (probe: Probe): boolean => !serversFail && contains(LINK_LOCAL, probe.address ?? '');
    const ofServers = inside.filter((probe) => !isOfCache(probe) && blamesServers(view, probe));
    const ofCache = caseOfProbes(inside.filter(isOfCache), (probes) => describeCache(view, probes));
    if (ofServers.length > 0 || isDownUntested(view)) {
      const clue = { explains: ofServers, effect: 'shown' as const };
      return [...ofCache, ...caseOf([clue], () => describeServers(view, ofServers))];
    }
    const mute = new Set(sendersOf(view.probes.failing.filter(({ kind }) => kind === 'dns')));
    const faults = new Set(failures.length > 0 && (upstreamFlaw(view) ?? ownResolvers(view)) ? failures : unexplained);
    const outside = failures.filter(
      (probe) => probe.kind === 'dns-upstream' && faults.has(probe) && !mute.has(probe.from),
    );
    return [...ofCache, ...caseOfProbes(outside, (probes) => describeUpstream(view, probes))];
  },
};
