import { type Diagnosis, type Finding, IN_GRACE_PERIOD } from '../finding.ts';
import { type ClusterView, type NodeView, WAITS } from '../view/index.ts';
import { hasEnoughProbes } from './partial-regressions.ts';

/** Why a node is in a grace period, when it is not coming or going. */
export const BEING_CONFIRMED = 'a failure is being confirmed';

export type ProbeOutcome = 'passed' | 'failed' | 'waiting';

/** When a finding names no node, every node that suffers from it counts as at fault. */
export function nodesAtFault({ nodes, impact }: Finding): string[] {
  return nodes.length > 0 ? nodes : impact.nodes;
}

/** The nodes whose probes fail because of a finding that the team has accepted. */
export function excusedNodesIn({ findings }: Diagnosis): Set<string> {
  return new Set(findings.flatMap(({ accepted, impact }) => (accepted && impact.failingPaths > 0 ? impact.nodes : [])));
}

/**
 * Judges a node's probes by a report made after a given time. A failure that is another node's fault does not count.
 * `changeAt` is the time from which probes count towards ruling out loss.
 */
export function probeJudge(
  view: ClusterView,
  diagnosis: Diagnosis,
): (node: NodeView, after: number, changeAt?: number) => ProbeOutcome {
  const inGrace = new Set(diagnosis.notChecked.flatMap(({ what, nodes }) => (what === IN_GRACE_PERIOD ? nodes : [])));
  const breaking = diagnosis.findings.filter(
    ({ severity, impact, accepted }) =>
      !accepted && (severity === 'critical' || (severity === 'warning' && impact.failingPaths > 0)),
  );
  const atFault = new Set(breaking.flatMap(nodesAtFault));
  const suffering = new Set(breaking.flatMap(({ impact }) => impact.nodes));
  let failing: Set<string> | undefined;
  const excused = excusedNodesIn(diagnosis);
  const isAlone = view.nodes.length === 1;
  return (node, after, changeAt = after) => {
    const { name, fresh, source } = node;
    if (!fresh) return 'waiting';
    if (atFault.has(name)) return 'failed';
    const reportedSince = (source?.lastSeenAt ?? 0) >= after + (view.state.timeless ? 0 : WAITS.probeRoundTrip);
    failing ??= new Set(view.probes.faults.flatMap(({ from, to }) => (inGrace.has(to ?? '') ? [] : from)));
    const isAccountedFor = !failing.has(name) || suffering.has(name) || excused.has(name);
    if (!reportedSince || inGrace.has(name) || !isAccountedFor) return 'waiting';
    const reachesPeer = view.probes
      .from(name)
      .some(({ ok, kind, to }) => ok && kind === 'pod' && (isAlone || to !== name));
    if (reachesPeer) return view.state.timeless || isAlone || hasEnoughProbes(node, changeAt) ? 'passed' : 'waiting';
    if (suffering.has(name)) return 'failed';
    return excused.has(name) ? 'passed' : 'waiting';
  };
}

/** The nodes that a diagnosis notes as joining, rebooting or leaving. */
export function churningNodesIn({ notChecked }: Diagnosis): Set<string> {
  const notes = notChecked.filter(({ what, reason }) => what === IN_GRACE_PERIOD && reason !== BEING_CONFIRMED);
  return new Set(notes.flatMap(({ nodes }) => nodes));
}
