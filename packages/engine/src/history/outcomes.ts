import { type Diagnosis, type Finding, IN_GRACE_PERIOD } from '../finding.ts';
import type { ClusterView, NodeView } from '../view/index.ts';

/** A report that comes sooner after a change may hold probe results from before it. */
export const PROBE_ROUND_TRIP_MS = 8000;

export type ProbeOutcome = 'passed' | 'failed' | 'waiting';

/** A finding that names no node is the fault of all that suffer. */
export function nodesAtFault({ nodes, impact }: Finding): string[] {
  return nodes.length > 0 ? nodes : impact.nodes;
}

/** How each node's probes stand, by a report made after some time. A failure that is another node's fault is not its own. */
export function probeJudge(view: ClusterView, diagnosis: Diagnosis): (node: NodeView, after: number) => ProbeOutcome {
  const inGrace = new Set(diagnosis.notChecked.flatMap(({ what, nodes }) => (what === IN_GRACE_PERIOD ? nodes : [])));
  const breaking = diagnosis.findings.filter(
    ({ severity, impact }) => severity === 'critical' || (severity === 'warning' && impact.failingPaths > 0),
  );
  const atFault = new Set(breaking.flatMap(nodesAtFault));
  const suffering = new Set(breaking.flatMap(({ impact }) => impact.nodes));
  const failing = new Set(view.probes.faults.flatMap(({ from, to }) => (inGrace.has(to ?? '') ? [] : from)));
  const isAlone = view.nodes.length === 1;
  return ({ name, fresh, source }, after) => {
    if (!fresh) return 'waiting';
    if (atFault.has(name)) return 'failed';
    const reportedSince = (source?.lastSeenAt ?? 0) >= after + (view.state.timeless ? 0 : PROBE_ROUND_TRIP_MS);
    if (!reportedSince || inGrace.has(name) || (failing.has(name) && !suffering.has(name))) return 'waiting';
    const reachesPeer = view.probes
      .from(name)
      .some(({ ok, kind, to }) => ok && kind === 'pod' && (isAlone || to !== name));
    if (reachesPeer) return 'passed';
    return suffering.has(name) ? 'failed' : 'waiting';
  };
}
