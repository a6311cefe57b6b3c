// What is kept with an incident: its paths, and when its fault began on each node.
import { type ClusterView, type GraceWaits, meaningOf, type Probe } from '../view/index.ts';
import type { Candidate, OpenIncident, Tracking } from './incident.ts';
import { startedAt } from './lifecycle.ts';
import type { Pending } from './pending.ts';

const MOST_TRACKED_PATHS = 1000;

/** What tells when a fault began. */
export interface Dating {
  view: ClusterView;
  waits: GraceWaits;
  pending: Pending;
  failingSince: (probe: Probe) => number;
}

/**
 * Churn can hide a fault of services or DNS from the rules for minutes. Dated by its finding, it would seem to follow
 * whichever upgrade came in those minutes, so it is dated by each node's first failure. That holds only for a node that
 * was running then, since a start-up fails in the same way, and only if no other kind of probe fails: a node's services
 * also fail when another node's pods are out of reach.
 */
function onsetsHiddenByChurn({ paths }: Candidate, { view, waits, failingSince }: Dating): Map<string, number> {
  const onsets = new Map<string, number>();
  if (!paths.every((probe) => meaningOf(probe).isBalanced)) return onsets;
  for (const probe of paths) {
    const since = failingSince(probe);
    const wasRunning = !probe.neverPassed && since > startedAt(view.node(probe.from));
    if (probe.to !== undefined || !wasRunning || since < view.state.at - waits.longest) continue;
    onsets.set(probe.from, Math.min(since, onsets.get(probe.from) ?? since));
  }
  return onsets;
}

export function trackingOf(candidate: Candidate, incident: OpenIncident | undefined, dating: Dating): Tracking {
  const { finding, paths } = candidate;
  const onsets = new Map(incident?.tracking.onsets);
  const hidden = incident ? undefined : onsetsHiddenByChurn(candidate, dating);
  for (const node of finding.nodes.length > 0 ? finding.nodes : finding.impact.nodes) {
    if (!onsets.has(node))
      onsets.set(node, hidden?.get(node) ?? dating.pending.firstSeen(candidate, incident?.id, node));
  }
  return {
    paths: paths.slice(0, MOST_TRACKED_PATHS).map(({ kind, from, to, family }) => ({ kind, from, to, family })),
    onsets: [...onsets],
    facts: candidate.facts,
  };
}
