import { IN_GRACE_PERIOD, type NotChecked } from '../finding.ts';
import { BEING_CONFIRMED } from '../history/outcomes.ts';
import { compareText, distinct, groupBy, type Probe } from '../view/index.ts';
import type { GraceVerdict } from './grace.ts';
import type { Pending } from './pending.ts';

const VANISHED = 'it has stopped answering, and may be rebooting';

/** Lists the nodes that are not judged yet, by the reason for which they wait. */
export function graceNotes(
  { settling, vanished }: GraceVerdict,
  held: readonly Probe[],
  pending: Pending,
): NotChecked[] {
  const suspects = [
    ...held.map((probe) => probe.to ?? probe.from),
    ...pending.waiting.flatMap(({ candidate }) => candidate.finding.nodes),
  ].filter((node) => !settling.has(node));
  const reasons = [
    ...settling,
    ...distinct(suspects).map((node) => [node, vanished.has(node) ? VANISHED : BEING_CONFIRMED] as const),
  ];
  return [...groupBy(reasons, ([, reason]) => reason)].map(([reason, nodes]) => ({
    what: IN_GRACE_PERIOD,
    nodes: nodes.map(([node]) => node).sort(compareText),
    reason,
    collect: 'Nothing: it is judged as soon as it reports passing probes, or its grace period ends.',
  }));
}
