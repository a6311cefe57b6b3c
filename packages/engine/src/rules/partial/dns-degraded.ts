import type { KubePod } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { investigate, NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import { isLossy, isSlow, isStillLossy, measurementsIn, total } from '../../loss/index.ts';
import { type ClusterView, distinct, dnsPods, groupBy, listOf } from '../../view/index.ts';
import { readLogs } from '../daemons.ts';
import type { Clue, Description, Rule, RuleContext, Some } from '../rule.ts';
import { nameOfPod, nameserversOf, restartCaches, restartDns } from '../services/dns.ts';
import { cachePodOn } from '../services/dns-cache.ts';
import { caseOf } from '../suspects.ts';
import { explain, grownAt } from './counters.ts';
import { type DnsPart, dnsPartsIn } from './dns-parts.ts';
import { milliseconds, openAt, outOf, percent, severityOf, timesOf } from './figures.ts';
import { readCounters } from './look-closer.ts';

const ID = 'dns-degraded';
const MOST_PODS = 4;
const ECHO_MS = 120_000;

type Degraded = DnsPart & Clue & { severity?: 'critical' | 'warning' };

function podsOf(view: ClusterView, { part, nodes, address }: DnsPart): KubePod[] {
  if (part === 'cache') return nodes.flatMap((node) => cachePodOn(view, node) ?? []);
  const servers = part === 'client' ? [] : (dnsPods(view) ?? []);
  return servers.filter(({ ips }) => address === undefined || ips?.includes(address));
}

/** Completes "look-ups …". */
function subjectOf(view: ClusterView, parts: Some<DnsPart>): string {
  const where = listOf(distinct(parts.flatMap(({ nodes }) => nodes)));
  const servers = parts.map((one) => {
    const [pod] = podsOf(view, one);
    return `${pod ? nameOfPod(pod) : one.address} on ${listOf(one.nodes)}`;
  });
  const texts = {
    server: parts[0].address ? `at the DNS pod${parts.length > 1 ? 's' : ''} ${listOf(servers)}` : 'at the DNS pods',
    cache: `at the node-local cache on ${where}`,
    client: `from ${where}`,
    upstream: 'of outside names',
  };
  return texts[parts[0].part];
}

function troubleText(view: ClusterView, parts: Some<DnsPart>): string {
  const lossy = parts.filter((part) => part.isLossy);
  const subject = subjectOf(view, parts);
  if (lossy.length > 0) return `${percent(total(lossy.map(({ count }) => count)))} of the look-ups ${subject} fail`;
  const { now, usual } = timesOf(parts.flatMap(({ measurements }) => measurements.filter(isSlow)));
  return `Look-ups ${subject} take ${milliseconds(now)}, where ${milliseconds(usual)} is usual`;
}

function countText(view: ClusterView, part: DnsPart): string {
  if (!part.isLossy) return `${troubleText(view, [part])}.`;
  const refused = part.measurements.reduce((sum, one) => sum + (one.refused ?? 0), 0);
  const how = refused > 0 ? ` ${refused} of them got an error for an answer.` : '';
  return `${outOf(part.count)} of the look-ups ${subjectOf(view, [part])} failed.${how}`;
}

function lookAtLimits(pods: readonly KubePod[]): FixStep[] {
  const text = {
    purpose: 'investigate',
    title: 'Compare its use of CPU and memory with its limits',
    disruption: NO_DISRUPTION,
    verify: 'A pod at its CPU limit is throttled, and drops queries. Then raise the limit, or add replicas.',
  } as const;
  const commands = pods.flatMap(({ namespace, name }) => [
    sh`kubectl --namespace=${namespace} top pod ${name}`,
    sh`kubectl --namespace=${namespace} describe pod ${name}`,
  ]);
  return pods.length > 0 ? [withKubectl(text, commands)] : [];
}

function stepsFor(view: ClusterView, parts: Some<DnsPart>, nodes: string[]): FixStep[] {
  const pods = parts.flatMap((part) => podsOf(view, part)).slice(0, MOST_PODS);
  const logs = readLogs('Read its log', pods);
  const [node = ''] = nodes;
  const asks = (nameserversOf(view, node) ?? []).map(
    (server) =>
      sh`for try in $(seq 20); do dig +tries=1 +time=1 ${`@${server}`} . NS | grep -E 'Query time|timed out'; done`,
  );
  const steps = {
    server: [...logs, ...lookAtLimits(pods), restartDns(view)],
    cache: [...logs, ...lookAtLimits(pods), ...restartCaches(pods)],
    client: readCounters(view, nodes),
    upstream: [...logs, ...investigate("Ask the node's resolvers", [node], asks, 'One that times out is at fault.')],
  };
  return steps[parts[0].part];
}

/** Queries are fewer than probes between pods, so their counts take longer to show that a loss has ended. */
function mayEchoLoss({ view, open, sightings }: RuleContext): boolean {
  const [during, after] = [`${ID} during loss`, `${ID} after loss`];
  if (open.some(({ rule }) => rule === 'packet-loss' || rule === 'high-latency')) {
    sightings.since(during);
    return true;
  }
  const isAfter = sightings.has(during) || sightings.has(after);
  return isAfter && view.state.at - sightings.since(after) < ECHO_MS;
}

function describe(view: ClusterView, parts: Some<Degraded>, isEcho: boolean): Description {
  const nodes = distinct(parts.flatMap((part) => part.nodes));
  const lost = total(parts.map(({ count }) => count)).lost;
  const grown = lost > 0 ? grownAt(view, nodes, () => lost / nodes.length) : [];
  const { why, isSure, evidence, fix } = explain(view, grown);
  const measurements = parts.flatMap((part) => part.measurements);
  return {
    severity: parts.some(({ severity }) => severity === 'critical') ? 'critical' : 'warning',
    seenIn: { node: ['counters'] },
    toConfirm: !isSure && 'The failures are measured, and their reason is not. The steps below look for it.',
    nodes,
    summary: `${troubleText(view, parts)}${why}.`,
    harm: parts.some((part) => part.isLossy)
      ? 'Some look-ups wait for a retry, which takes 5 s by default, and some fail.'
      : 'New connections by name start late.',
    evidence: [...parts.map((part) => ({ text: countText(view, part) })), ...evidence],
    fix: isSure ? fix : [...fix, ...stepsFor(view, parts, nodes)],
    isMeasured: true,
    // Look-ups through the service also fail for a moment when one of its pods is replaced.
    needsRepair: !isEcho && measurements.some(({ kind, isSampled }) => kind !== 'dns' && !isSampled),
  };
}

export const dnsDegraded: Rule = {
  id: ID,
  title: 'Some look-ups fail or are slow',
  group: 'partial',
  firesWhen:
    "A DNS pod, a node-local cache, one node's way to the DNS service, or the upstream lastingly loses part of the queries or has become slow. It has the limits of packet-loss.",
  lookAlikes: [
    'Look-ups that are lost or late because the pod network is: that is packet-loss or high-latency.',
    'The queries that were lost while a DNS pod was replaced.',
  ],
  remedy: "Mend what the counter that grew points at, or else read the pod's log and limits, and restart it.",
  needs: {},
  uses: { node: ['counts', 'counters'], cluster: ['pods', 'endpointSlices'] },
  causedByUpgradeOf: ['dns', 'kernel', 'os', 'cni', 'kube-proxy'],
  check(context) {
    const { view, open } = context;
    const parts = dnsPartsIn(view, (count, nodes) => (openAt(open, ID, nodes) ? isStillLossy(count) : isLossy(count)));
    // Asked only while some count is lossy, so that a quiet cluster keeps no clock.
    const isEcho = measurementsIn(view).length > 0 && mayEchoLoss(context);
    const clues = parts.map((part): Degraded => {
      const severity = part.isLossy
        ? severityOf(view, part.count, openAt(open, ID, part.nodes), part.measurements)
        : 'warning';
      return { ...part, severity, explains: [], effect: severity ? 'shown' : 'none' };
    });
    return [...groupBy(clues, ({ part }) => part).values()].flatMap((together) =>
      caseOf(together, (found) => describe(view, found, isEcho)),
    );
  },
};
