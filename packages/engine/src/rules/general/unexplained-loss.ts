import type { NodeEntries } from '@podpath/snapshot/wire';
import { cniOf, tunnelBetween, tunnelTitle } from '../../cni/index.ts';
import type { Evidence, FixStep } from '../../finding.ts';
import { investigate, MOST_STEPS, sh } from '../../fixes/index.ts';
import { type ClusterView, compareText, distinct, groupBy, listOf, type Probe } from '../../view/index.ts';
import { type Break, breaksIn, hostsConnect, namesOf, reachesEndpoint, reversed } from '../overlay/shared/breaks.ts';
import { fewestNodes } from '../overlay/shared/culprits.ts';
import {
  blindSpots,
  captureFilter,
  LOOK_FOR_POLICIES,
  routesRuledOut,
  underlayDevice,
  watchTheWire,
} from '../overlay/shared/wording.ts';
import { policyVerdictOn } from '../policy/probe-verdicts.ts';
import type { Rule, Statement } from '../rule.ts';
import { caseOf } from '../suspects.ts';

/** What each fact lets the other rules exclude. */
const SUSPECTS: Partial<Record<keyof NodeEntries, string>> = {
  links: 'tunnel devices and MTUs',
  routes: 'routes',
  rules: 'policy rules',
  fdb: 'the FDB',
  sysctls: 'kernel settings',
  iptables: 'iptables',
  nftables: 'nftables',
  offloads: 'checksum offload',
};

function blamed(failures: readonly Probe[], breaks: readonly Break[]): string[] {
  const measured = breaks.filter((cut) => cut.measured);
  const crossing = measured.length > 0 ? fewestNodes(measured) : [];
  const cutOff = new Set(measured.map(({ from }) => from.node.name));
  const others = failures.filter(
    (probe) => (measured.length === 0 || probe.kind === 'pod') && (!cutOff.has(probe.from) || probe.to === probe.from),
  );
  return distinct([...crossing, ...others.map((probe) => probe.from)]).sort();
}

function whatFails(failures: readonly Probe[]): Evidence[] {
  const byKind = [...groupBy(failures, (probe) => probe.kind)].sort(([a], [b]) => compareText(a, b));
  return byKind.map(([kind, probes]) => {
    const paths = distinct(
      probes.map(({ from, to }) => (to === undefined ? `from ${from}` : `${from} → ${to}`)),
    ).sort();
    return { text: `${kind} probes fail: ${listOf(paths)}.` };
  });
}

function isSeenInTables(view: ClusterView): boolean {
  const { isModelled, forwardsInBpf } = cniOf(view).traits;
  return isModelled && !forwardsInBpf;
}

function aboutPolicies(view: ClusterView, failures: readonly Probe[]): string {
  if (!view.entries('policies'))
    return 'Network policies were not collected. One that covers the probed pods would look like this.';
  const doubtful = failures.some((probe) => policyVerdictOn(view, probe).verdict !== 'allowed');
  return doubtful
    ? 'A network policy may deny these paths: ask `podpath reach`.'
    : 'Ruled out: no network policy denies these paths.';
}

function whatIsKnown(
  view: ClusterView,
  nodes: readonly string[],
  breaks: readonly Break[],
  failures: readonly Probe[],
): Statement[] {
  const linux = nodes.filter((name) => view.node(name)?.os === 'linux');
  const facts = linux.length === 0 ? [] : (Object.keys(SUSPECTS) as (keyof NodeEntries)[]);
  const seen = facts.filter((fact) => linux.every((name) => view.node(name)?.has(fact)));
  const unseen = facts.filter((fact) => !seen.includes(fact));
  const names = (some: (keyof NodeEntries)[]): string =>
    listOf(distinct(some.map((fact) => SUSPECTS[fact])), some.length);
  const holdsForAll = (test: (cut: Break) => boolean | undefined): boolean => breaks.length > 0 && breaks.every(test);
  const byProbes = { nodes: namesOf(breaks.map(({ from }) => from)), by: ['probes'] } as const;
  const statements: (Statement | false)[] = [
    // Those facts do not show what an unknown CNI should have written, or what BPF does.
    seen.length > 0 &&
      isSeenInTables(view) && {
        text: `Checked on ${listOf(linux)}, with no cause found: ${names(seen)}.`,
        clears: { nodes: linux, by: seen },
      },
    holdsForAll((cut) => hostsConnect(view, cut)) && {
      text: 'Ruled out: the hosts reach each other.',
      clears: byProbes,
    },
    holdsForAll((cut) => [cut, reversed(cut)].every((pair) => reachesEndpoint(view, 'tunnel', pair))) && {
      text: 'Ruled out: tunnel frames arrive both ways.',
      clears: byProbes,
    },
    unseen.length > 0 && { text: `Not collected on every named node, so still possible: ${names(unseen)}.` },
    { text: aboutPolicies(view, failures) },
  ];
  return statements.filter((statement) => statement !== false);
}

function whatToCollect(view: ClusterView, nodes: readonly string[], breaks: readonly Break[]): FixStep[] {
  const [first] = breaks;
  const tunnel = first && tunnelBetween(cniOf(view), first.from, first.to);
  const verify = 'Diagnose the capture: with more facts, a rule may name the cause.';
  const steps = [
    ...investigate(
      'Collect the whole network state',
      nodes.slice(0, MOST_STEPS),
      ['podpath capture podpath-capture'],
      verify,
    ),
    LOOK_FOR_POLICIES,
  ];
  if (!first || !tunnel) return steps;
  const nic = underlayDevice(first.from);
  const commands = [...(nic ? [sh`ethtool -i ${nic}`] : []), sh`ethtool -k ${tunnel.device}`];
  const title = `Read the NIC's driver and the offloads of ${tunnelTitle(tunnel)}, and try ping between the pods`;
  return [
    ...steps,
    ...watchTheWire(breaks, captureFilter(tunnel)),
    ...investigate(
      title,
      namesOf([first.from]),
      commands,
      'If ping crosses while TCP does not, checksum offload is the cause.',
    ),
  ];
}

export const unexplainedLoss: Rule = {
  id: 'unexplained-loss',
  title: 'Probes fail for an unknown reason',
  group: 'general',
  firesWhen: 'Probes fail, and no other rule explains them.',
  lookAlikes: [
    'Failing host or tunnel probes, which only tell causes apart.',
    'UDP, ICMP, egress or outside DNS that fails everywhere and has never passed: that is probes-filtered.',
  ],
  remedy: 'The finding lists what was ruled out, and the commands that collect the rest.',
  needs: {},
  causedByUpgradeOf: ['kubelet', 'kernel', 'os', 'runtime', 'cni', 'kube-proxy', 'dns'],
  check({ view, unexplained }) {
    if (unexplained.length === 0) return [];
    return caseOf([{ explains: unexplained }], () => {
      const breaks = breaksIn(view, unexplained);
      const nodes = blamed(unexplained, breaks);
      const what = breaks.some((cut) => cut.measured) ? 'Pod traffic between nodes fails' : 'Probes fail';
      return {
        severity: unexplained.every(({ kind }) => kind === 'pod-icmp') ? 'warning' : 'critical',
        confidence: 'possible',
        nodes,
        summary: `${what}${nodes.length > 0 ? ` at ${listOf(nodes)}` : ''}, and nothing that was collected explains it.`,
        evidence: [
          ...routesRuledOut(view, breaks),
          ...whatIsKnown(view, nodes, breaks, unexplained),
          ...blindSpots(view),
          ...whatFails(unexplained),
        ],
        toConfirm: 'Collect what the steps name, and diagnose again.',
        fix: whatToCollect(view, nodes, breaks),
      };
    });
  },
};
