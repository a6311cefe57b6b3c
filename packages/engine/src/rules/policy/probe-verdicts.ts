// What the cluster's policies do with a probe.
import { enforcerOf } from '../../cni/index.ts';
import type { Evidence } from '../../finding.ts';
import { type Judgement, judge, type Party, policiesOf, portName, type Verdict } from '../../reach/index.ts';
import {
  type ClusterView,
  describeDatapathDrops,
  groupBy,
  hurtsTraffic,
  memoize,
  memoizeLocally,
  type Probe,
} from '../../view/index.ts';
import { type Leg, legsOf } from './probe-connections.ts';

export interface Denial {
  leg: Leg;
  judgement: Judgement;
}

export interface ProbeVerdict {
  /** `denied` if any of its connections is, since a service may have sent the probe there. */
  verdict: Verdict;
  denials: Denial[];
}

const MOST_COUNTERS = 3;

/** A guessed connection is denied for sure only by an isolation that admits nothing at all. */
function isSure({ leg, judgement }: Denial): boolean {
  const denying = [judgement.egress, judgement.ingress].filter(({ verdict }) => verdict === 'denied');
  return !leg.isGuess || denying.some(({ misses }) => misses === undefined);
}

function verdictOf(view: ClusterView, probe: Probe): ProbeVerdict {
  const policies = policiesOf(view);
  const isUnfiltered = !hurtsTraffic(probe) || (policies ? policies.isEmpty : !enforcerOf(view).title);
  if (isUnfiltered) return { verdict: 'allowed', denials: [] };
  if (!policies) return { verdict: 'unknown', denials: [] };
  const judged = legsOf(view, probe).map((leg) => ({ leg, judgement: judge(view, leg, policies) }));
  const denials = judged.filter((one) => one.judgement.verdict === 'denied' && isSure(one));
  if (denials.length > 0) return { verdict: 'denied', denials };
  const isAllowed = judged.length > 0 && judged.every(({ judgement }) => judgement.verdict === 'allowed');
  return { verdict: isAllowed ? 'allowed' : 'unknown', denials };
}

const verdictsIn = memoize((view: ClusterView) => memoizeLocally((probe: Probe) => verdictOf(view, probe)));

export function policyVerdictOn(view: ClusterView, probe: Probe): ProbeVerdict {
  return verdictsIn(view)(probe);
}

/** Whether policies that were not collected, or that cannot be judged, could be why all of these fail. */
export function mayBeDenied(view: ClusterView, failures: readonly Probe[]): boolean {
  return failures.length > 0 && failures.every((probe) => policyVerdictOn(view, probe).verdict !== 'allowed');
}

/** Policies treat all nodes alike, and all pods of a workload. */
export function sortOf({ ends: [end], name }: Party): string {
  return end?.kind === 'node' ? 'nodes' : name;
}

/** One denial for each sort of sender, receiver and port. */
export function examplesOf(denials: readonly Denial[]): Denial[] {
  const sorts = groupBy(denials, ({ leg }) => [sortOf(leg.from), sortOf(leg.to), portName(leg)].join());
  return [...sorts.values()].flatMap((alike) => alike.slice(0, 1));
}

/** What a BPF datapath has counted on the first few of these nodes that show any such drop. */
export function policyDropsAt(view: ClusterView, nodes: readonly string[]): Evidence[] {
  const counted = nodes.flatMap((node) => {
    const text = describeDatapathDrops(view.node(node), /policy/i);
    return text ? [{ node, text }] : [];
  });
  return counted.slice(0, MOST_COUNTERS);
}

/** A node's failing probes that say something of the network. One that a policy denies does not. */
export function undeniedFailuresFrom(view: ClusterView, node: string): Probe[] {
  return view.probes.failingFrom(node).filter((probe) => policyVerdictOn(view, probe).verdict !== 'denied');
}
