import { isDeepStrictEqual } from 'node:util';
import type { ClusterState } from '@podpath/snapshot/wire';
import { findCauses } from '../diagnosis/causes.ts';
import { diagnosisOf } from '../diagnosis/diagnose.ts';
import { toFinding, trafficPaths } from '../diagnosis/findings.ts';
import { type Diagnosis, type Finding, IN_GRACE_PERIOD, type NotChecked } from '../finding.ts';
import { buildRoster, type Roster } from '../plan/roster.ts';
import type { Regression } from '../rules/rule.ts';
import { ClusterView, compareText, distinct, groupBy, type Probe, pathKey } from '../view/index.ts';
import { earliestAfter, heldProbePolls, pollAfter, silenceDeadlines } from './due.ts';
import { applyGrace, DEFAULT_GRACE, type Grace, type GraceMemory } from './grace.ts';
import type { Candidate, OpenIncident, Tracking, Transition } from './incident.ts';
import { isSecondOpinion, matchIncidents } from './match.ts';
import { Pending, type PendingMemory } from './pending.ts';
import { isOver, type Scene } from './resolve.ts';

const MOST_TRACKED_PATHS = 1000;

/** Carried from one evaluation of a cluster to the next, as JSON. */
export interface IncidentMemory {
  grace?: GraceMemory;
  pending?: PendingMemory;
}

export interface EvaluationInput {
  state: ClusterState;
  open: readonly OpenIncident[];
  memory?: IncidentMemory;
  grace?: Partial<Grace>;
  regressions?: readonly Regression[];
}

export interface Evaluation {
  /** Its warning and critical findings are exactly those of the incidents that are open afterwards. */
  diagnosis: Diagnosis;
  transitions: Transition[];
  memory: IncidentMemory;
  /** When to evaluate again, even if nothing is reported. */
  nextDueAt?: number;
  roster: Roster;
}

function trackingOf(candidate: Candidate, incident: OpenIncident | undefined, pending: Pending): Tracking {
  const { finding, paths } = candidate;
  const onsets = new Map(incident?.tracking.onsets);
  for (const node of finding.nodes.length > 0 ? finding.nodes : finding.impact.nodes) {
    if (!onsets.has(node)) onsets.set(node, pending.firstSeen(candidate, incident?.id, node));
  }
  return {
    paths: paths.slice(0, MOST_TRACKED_PATHS).map(({ kind, from, to, family }) => ({ kind, from, to, family })),
    onsets: [...onsets],
  };
}

/** What a person would want to be told of again. */
function gistOf({ rule, severity, confidence, nodes }: Finding): unknown {
  return [rule, severity, confidence, nodes];
}

/** Stored JSON has lost its undefined fields and the order of its keys. */
function sameAsStored(fresh: unknown, stored: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(fresh)), JSON.parse(JSON.stringify(stored)));
}

function transitionFor(
  candidate: Candidate,
  incident: OpenIncident | undefined,
  pending: Pending,
): Transition | undefined {
  const next = { finding: candidate.finding, tracking: trackingOf(candidate, incident, pending) };
  if (!incident) return pending.isConfirmed(candidate) ? { type: 'opened', ...next } : undefined;
  if (sameAsStored(next, { finding: incident.finding, tracking: incident.tracking })) return undefined;
  const notify = !isDeepStrictEqual(gistOf(next.finding), gistOf(incident.finding));
  if (notify && !pending.isConfirmed(candidate, incident.id)) return undefined;
  return { type: 'updated', id: incident.id, ...next, notify };
}

function findingsAfter(open: readonly OpenIncident[], transitions: readonly Transition[]): Finding[] {
  const touched = new Set(transitions.flatMap((transition) => ('id' in transition ? transition.id : [])));
  return [
    ...open.filter(({ id }) => !touched.has(id)).map(({ finding }) => finding),
    ...transitions.flatMap((transition) => ('finding' in transition ? transition.finding : [])),
  ].sort((a, b) => compareText(a.rule, b.rule) || compareText(a.nodes.join(), b.nodes.join()));
}

function graceNotes(settling: ReadonlyMap<string, string>, held: readonly Probe[], pending: Pending): NotChecked[] {
  const suspects = [
    ...held.map((probe) => probe.to ?? probe.from),
    ...pending.waits.flatMap(({ candidate }) => candidate.finding.nodes),
  ].filter((node) => !settling.has(node));
  const reasons = [...settling, ...distinct(suspects).map((node) => [node, 'a failure is being confirmed'] as const)];
  return [...groupBy(reasons, ([, reason]) => reason)].map(([reason, nodes]) => ({
    what: IN_GRACE_PERIOD,
    nodes: nodes.map(([node]) => node).sort(compareText),
    reason,
    collect: 'Nothing: it is judged as soon as it reports passing probes, or its grace period ends.',
  }));
}

/** One step of a cluster's life: from its state and its open incidents to what changes, and when to look again. */
export function evaluate({ state, open, memory, grace: ownGrace, regressions = [] }: EvaluationInput): Evaluation {
  const grace = { ...DEFAULT_GRACE, ...ownGrace };
  const silentAfterMs = grace.silentSeconds * 1000;
  const whole = new ClusterView(state, { silentAfterMs });
  const tracked = new Set(open.flatMap((incident) => incident.tracking.paths.map(pathKey)));
  const verdict = state.timeless ? undefined : applyGrace(whole, grace, tracked, memory?.grace);
  const settling = verdict?.settling ?? new Map<string, string>();
  const held = whole.probes.faults.filter((probe) => verdict?.isHeld(probe));
  const isAllJudged = settling.size === 0 && !whole.probes.failing.some((probe) => verdict?.isHeld(probe));
  const view = isAllJudged
    ? whole
    : new ClusterView(state, { silentAfterMs, settlingNodes: new Set(settling.keys()), isHeld: verdict?.isHeld });

  const found = findCauses(view, regressions).map((cause): Candidate => {
    const [finding, paths] = [toFinding(cause), trafficPaths(cause)];
    const waitsByItself = cause.rule.waitsByItself === true;
    return { finding, paths, waitsByItself, isSecondOpinion: isSecondOpinion(finding, paths, open) };
  });
  const candidates = found.filter(({ finding }) => finding.severity !== 'info');
  const risks = found.filter(({ finding }) => finding.severity === 'info').map(({ finding }) => finding);

  const matches = matchIncidents(candidates, open);
  const continued = new Set(matches.values());
  const pending = new Pending(view, grace, memory?.pending);
  const scene: Scene = {
    view: whole,
    settling,
    faults: new Set(whole.probes.faults.map(pathKey)),
    claimed: new Set([...matches.keys()].flatMap((candidate) => candidate.paths.map(pathKey))),
  };
  const transitions: Transition[] = [
    ...open
      .filter((incident) => !continued.has(incident) && isOver(incident, scene))
      .map(({ id }): Transition => ({ type: 'resolved', id })),
    ...candidates.flatMap((candidate) => transitionFor(candidate, matches.get(candidate), pending) ?? []),
  ];

  const diagnosis = diagnosisOf(view, [...findingsAfter(open, transitions), ...risks]);
  diagnosis.notChecked.unshift(...graceNotes(settling, held, pending));
  // Probes are failing and about to be judged: that is not health.
  if (diagnosis.status === 'healthy' && pending.waits.some(({ candidate }) => candidate.paths.length > 0)) {
    diagnosis.status = 'unknown';
  }

  const dueTimes = [
    ...(verdict?.endings ?? []),
    ...silenceDeadlines(whole),
    ...heldProbePolls(whole, held, open),
    ...pending.waits.map(({ since, until }) => (until > state.at ? until : pollAfter(state.at, since))),
  ];
  return {
    diagnosis,
    transitions,
    memory: { grace: verdict?.memory, pending: pending.memory },
    nextDueAt: state.timeless ? undefined : earliestAfter(state.at, dueTimes),
    roster: buildRoster(whole),
  };
}
