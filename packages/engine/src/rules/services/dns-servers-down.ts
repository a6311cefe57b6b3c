// The cluster's own DNS servers fail: all of them, or some.
import type { KubePod } from '@podpath/snapshot/wire';
import type { Evidence, FixStep } from '../../finding.ts';
import { NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import {
  type ClusterView,
  distinct,
  dnsEndpoints,
  dnsNodes,
  dnsPods,
  groupBy,
  listOf,
  type Probe,
} from '../../view/index.ts';
import { whyDown } from '../crash-reasons.ts';
import { describePod, readLogs, troubleOf } from '../daemons.ts';
import type { Description } from '../rule.ts';
import { dnsWorkload, nameOfPod, restartDns, sendersOf } from './dns.ts';

/** A server that fails `dns-direct` probes. */
interface Mute {
  pod?: KubePod;
  node?: string;
  /** For a sentence. */
  name: string;
  askers: string[];
}

export const isUnwell = (pod: KubePod): boolean => troubleOf(pod) !== undefined || pod.ready === false;

export function lacksEndpoints(view: ClusterView): boolean {
  return dnsEndpoints(view)?.every(({ ready }) => !ready) ?? false;
}

function muteServers(view: ClusterView, probes: readonly Probe[]): Mute[] {
  const direct = probes.filter(({ kind }) => kind === 'dns-direct');
  return [...groupBy(direct, ({ address, to }) => address ?? to).values()].map((alike) => {
    const { address, to } = alike[0] ?? {};
    const [pod, other] =
      dnsPods(view)?.filter(({ ips, node }) => (address ? ips.includes(address) : node === to)) ?? [];
    const only = other ? undefined : pod;
    const node = only?.node ?? to;
    const words = [only && nameOfPod(only), address && `at ${address}`, node && `on ${node}`].filter(Boolean);
    return { pod: only, node, name: words.join(' ') || 'that was asked', askers: sendersOf(alike) };
  });
}

/** Only probes that passed can show it, and not the lack of any that failed. */
function isWayProven(view: ClusterView, probes: readonly Probe[]): boolean {
  return probes.every(({ from, to }) => {
    const servers = to === undefined ? dnsNodes(view) : [to];
    const reaches = (server: string): boolean =>
      server === from || view.probes.passes({ kind: 'pod', from, to: server }) === true;
    return servers.length > 0 && servers.every(reaches);
  });
}

function startServers(view: ClusterView): FixStep[] {
  const { namespace, name } = dnsWorkload(view);
  const look = {
    purpose: 'investigate',
    title: 'See why it has no pod',
    disruption: NO_DISRUPTION,
    verify: 'It wants no replica, or an event names the error.',
  } as const;
  const start = {
    purpose: 'now',
    title: 'If it was scaled to zero, start CoreDNS',
    disruption: NO_DISRUPTION,
  } as const;
  const scale = (from: number, to: number): string[] => [
    sh`kubectl --namespace=${namespace} scale ${name} --current-replicas=${from} --replicas=${to}`,
  ];
  return [
    withKubectl(look, [sh`kubectl --namespace=${namespace} describe ${name}`]),
    withKubectl(start, scale(0, 2), scale(2, 0)),
  ];
}

function summaryOf(askers: string[], mute: Mute[], isAllDown: boolean): string {
  if (isAllDown) return "None of the cluster's DNS servers is ready.";
  if (askers.length > 0) return `Cluster names do not resolve on ${listOf(askers)}.`;
  const names = listOf(mute.map(({ name }) => name));
  if (mute.length === 0) return 'A DNS pod does not answer.';
  return mute.length > 1 ? `The DNS pods ${names} do not answer.` : `The DNS pod ${names} does not answer.`;
}

export function describeServers(view: ClusterView, probes: readonly Probe[]): Description {
  const pods = dnsPods(view);
  const isSettled = ({ node }: { node?: string }): boolean => !view.node(node)?.settling;
  const settled = pods?.filter(isSettled) ?? [];
  const unwell = settled.filter(isUnwell);
  const isAllDown = lacksEndpoints(view) || (pods !== undefined && pods.length > 0 && pods.every(isUnwell));
  const allMute = muteServers(view, probes);
  const mute = allMute.filter(isSettled);
  const askers = sendersOf(probes.filter(({ kind }) => kind === 'dns'));
  const isOutage = isAllDown || askers.length > 0;
  const stillResolves = !isOutage && sendersOf(probes).some((from) => view.probes.passes({ kind: 'dns', from }));
  const why = whyDown(view, 'dns-down', unwell);
  const evidence: (Evidence | false)[] = [
    ...why.evidence,
    askers.length > 0 && { text: `Look-ups of a cluster name fail from pods on ${listOf(askers)}.` },
    ...unwell.map((pod) => ({ node: pod.node, text: `${describePod(pod)}.` })),
    lacksEndpoints(view) && { text: 'The DNS service has no ready endpoint.' },
    ...mute.map(({ node, name, askers: from }) => ({
      node,
      text: `Queries from ${listOf(from)} straight to the DNS pod ${name} fail.`,
    })),
    stillResolves && { text: 'Look-ups through the service passed when they were probed.' },
    probes.length > 0 &&
      isWayProven(view, probes) && {
        text: "Pods there reach pods on the DNS servers' nodes, or run on those nodes themselves.",
      },
  ];
  // A policy or a firewall on the DNS port fails the same probes, so only the pods' own state confirms.
  const isSeen = probes.length > 0 && (isAllDown || (!isOutage && allMute.every(({ pod }) => pod && isUnwell(pod))));
  const suspects = distinct([...unwell, ...mute.map(({ pod }) => pod)]);
  const atFault = distinct([...suspects, ...mute].map(({ node }) => node));
  const logs = readLogs("Read CoreDNS's log", suspects.length > 0 ? suspects : settled);
  return {
    seenIn: { cluster: ['pods', 'endpointSlices'] },
    toConfirm:
      !isSeen &&
      'Ask a DNS pod from its own node, which no network policy stops: nslookup kubernetes.default.svc.cluster.local POD_IP',
    severity: stillResolves ? 'warning' : 'critical',
    nodes: atFault.length > 0 ? atFault : dnsNodes(view).filter((node) => isSettled({ node })),
    summary: `${summaryOf(askers, mute, isAllDown)}${why.headline}`,
    harm: isOutage ? undefined : 'A look-up that the service sends there times out.',
    evidence: evidence.filter((line) => line !== false),
    fix: pods?.length === 0 && lacksEndpoints(view) ? startServers(view) : [...logs, ...why.fix, restartDns(view)],
  };
}
