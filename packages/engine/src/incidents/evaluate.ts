import { isDeepStrictEqual } from 'node:util';
import type { ClusterState } from '@podpath/snapshot/wire';
import { findCauses, type RuleFailure } from '../diagnosis/causes.ts';
import { diagnosisOf } from '../diagnosis/diagnose.ts';
import { factsAtHand } from '../diagnosis/facts.ts';
import { toFinding, trafficPaths } from '../diagnosis/findings.ts';
import type { Diagnosis, Finding } from '../finding.ts';
import { surveyNames } from '../history/versions.ts';
import { buildRoster, type Roster } from '../plan/roster.ts';
import type { Regression } from '../rules/rule.ts';
import { type SightingMemory, Sightings } from '../rules/sightings.ts';
import {
  ClusterView,
  compareText,
  DEFAULT_GRACE,
  type Grace,
  graceWaits,
  type Probe,
  pathKey,
  type ViewOptions,
  WAITS,
} from '../view/index.ts';
import { earliestAfter, heldProbePolls, pollAfter, sightingPolls, silenceDeadlines } from './due.ts';
import { acceptanceOf, type Exception, takesInServiceOutage, withAcceptance } from './exceptions.ts';
import { type FlakyMemory, judgeFlaky } from './flaky.ts';
import { applyGrace, type GraceMemory, NO_GRACE } from './grace.ts';
import type { Candidate, OpenIncident, Transition } from './incident.ts';
import { isSecondOpinion, matchIncidents } from './match.ts';
import { graceNotes } from './notes.ts';
import { PathClocks } from './path-clocks.ts';
import { Pending, type PendingMemory } from './pending.ts';
import { isOver, type Scene } from './resolve.ts';
import { type Dating, trackingOf } from './tracking.ts';

/** Carried from one evaluation of a cluster to the next, as JSON. */
export interface IncidentMemory {
  grace?: GraceMemory;
  flaky?: FlakyMemory;
  pending?: PendingMemory;
  sightings?: SightingMemory;
  /** The often filtered kinds of probe that have passed in this cluster, so that their failure is a fault. */
  everPassed?: string[];
}

export interface EvaluationInput {
  state: ClusterState;
  open: readonly OpenIncident[];
  memory?: IncidentMemory;
  grace?: Partial<Grace>;
  regressions?: readonly Regression[];
  exceptions?: readonly Exception[];
}

export interface Evaluation {
  /** Accepted ones aside, its warning and critical findings are exactly those of the incidents that are open afterwards. */
  diagnosis: Diagnosis;
  transitions: Transition[];
  memory: IncidentMemory;
  /** When to evaluate again, even if nothing is reported. */
  nextDueAt?: number;
  /** A failure is about to be confirmed or dismissed, so the next evaluation should not wait behind others. */
  isConfirming: boolean;
  roster: Roster;
  /** The rules that threw. The diagnosis lists them as not checked. */
  ruleFailures: RuleFailure[];
}

/** What a person would want to be told of again. */
function gistOf({ rule, severity, confidence, nodes }: Finding): unknown {
  return [rule, severity, confidence, nodes];
}

/** Stored JSON has lost its undefined fields and the order of its keys. */
function sameAsStored(fresh: unknown, stored: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(fresh)), JSON.parse(JSON.stringify(stored)));
}

/** After loss has ended, its nodes test clean one by one. So a measured finding waits longer to drop nodes than to add them. */
function isFading({ finding, isMeasured }: Candidate, { finding: before }: OpenIncident): boolean {
  if (!isMeasured || finding.rule !== before.rule || finding.nodes.length >= before.nodes.length) return false;
  const named = new Set(before.nodes);
  const isWorse = finding.severity === 'critical' && before.severity !== 'critical';
  return !isWorse && finding.nodes.every((node) => named.has(node));
}

function transitionFor(
  candidate: Candidate,
  incident: OpenIncident | undefined,
  dating: Dating,
): Transition | undefined {
  const { pending } = dating;
  const next = { finding: candidate.finding, tracking: trackingOf(candidate, incident, dating) };
  if (!incident) return pending.isConfirmed(candidate) ? { type: 'opened', ...next } : undefined;
  if (sameAsStored(next, { finding: incident.finding, tracking: incident.tracking })) return undefined;
  const notify = !isDeepStrictEqual(gistOf(next.finding), gistOf(incident.finding));
  // Clearing `needsRepair` trades the short wait for the long one.
  const timed = isFading(candidate, incident) ? { ...candidate, needsRepair: false } : candidate;
  if (notify && !pending.isConfirmed(timed, incident.id)) return undefined;
  return { type: 'updated', id: incident.id, ...next, notify };
}

/** `successor` is the finding that continues the incident, if one does. */
function endOf(
  incident: OpenIncident,
  successor: Finding | undefined,
  scene: Scene,
  exceptions: readonly Exception[],
): Transition | undefined {
  const { id, finding } = incident;
  if (!successor && isOver(incident, scene)) return { type: 'resolved', id };
  return acceptanceOf(successor ?? finding, exceptions) && { type: 'resolved', id, closedAs: 'accepted' };
}

function findingsAfter(open: readonly OpenIncident[], transitions: readonly Transition[]): Finding[] {
  const touched = new Set(transitions.flatMap((transition) => ('id' in transition ? transition.id : [])));
  return [
    ...open.filter(({ id }) => !touched.has(id)).map(({ finding }) => finding),
    ...transitions.flatMap((transition) => ('finding' in transition ? transition.finding : [])),
  ].sort((a, b) => compareText(a.rule, b.rule) || compareText(a.nodes.join(), b.nodes.join()));
}

/** One step of a cluster's life: from its state and its open incidents to what changes, and when to look again. */
export function evaluate({
  state,
  open,
  memory,
  grace: ownGrace,
  regressions = [],
  exceptions = [],
}: EvaluationInput): Evaluation {
  const waits = graceWaits({ ...DEFAULT_GRACE, ...ownGrace });
  const clocks = PathClocks.restore(memory?.grace?.paths);
  const options: ViewOptions = {
    silentAfterMs: waits.silent,
    sentSince: (path) => clocks.since(path),
    passedBefore: memory?.everPassed,
  };
  const whole = new ClusterView(state, options);
  const tracked = new Set(open.flatMap((incident) => incident.tracking.paths.map(pathKey)));
  const verdict = state.timeless
    ? NO_GRACE
    : applyGrace({ view: whole, waits, tracked, previous: memory?.grace, clocks });
  const { settling } = verdict;
  const flaky = judgeFlaky(whole, verdict, open, memory?.flaky);
  const isHeld = (probe: Probe): boolean => verdict.isHeld(probe) || flaky.isFlaky(probe);
  const held = whole.probes.faults.filter(isHeld);
  const isAllJudged = settling.size === 0 && !flaky.memory && !whole.probes.failing.some(isHeld);
  const holding: ViewOptions = {
    ...options,
    settlingNodes: new Set(settling.keys()),
    isHeld,
    isAftermath: flaky.isAftermath,
  };
  const view = isAllJudged ? whole : new ClusterView(state, holding);

  const sightings = new Sightings(state.at, memory?.sightings);
  const causes = findCauses(view, { regressions, sightings, open: open.map(({ finding }) => finding) });
  const found = causes.found.map((cause): Candidate => {
    const [plain, paths] = [toFinding(view, cause), trafficPaths(cause)];
    const finding = takesInServiceOutage(view, plain, paths) ? plain : withAcceptance(plain, exceptions);
    const needsRepair = cause.cause.needsRepair === true;
    const waitsByItself = cause.rule.waitsByItself === true || cause.cause.hasWaited === true;
    const facts = factsAtHand(view, cause.rule, finding.nodes);
    return {
      finding,
      paths,
      facts,
      waitsByItself,
      needsRepair,
      isMeasured: cause.cause.isMeasured === true,
      isSecondOpinion: isSecondOpinion(finding, paths, open),
    };
  });
  const candidates = found.filter(({ finding }) => finding.severity !== 'info');
  const quiet = found.map(({ finding }) => finding).filter(({ severity, accepted }) => severity === 'info' || accepted);

  const matches = matchIncidents(candidates, open);
  const successors = new Map([...matches].map(([{ finding }, incident]) => [incident, finding]));
  const pending = new Pending(view, waits, memory?.pending);
  const dating: Dating = { view: whole, waits, pending, failingSince: verdict.failingSince };
  const scene: Scene = {
    view: whole,
    settling,
    failedRules: new Set(causes.failures.map(({ rule }) => rule)),
    faults: new Set(whole.probes.faults.map(pathKey)),
    claimed: new Set([...matches.keys()].flatMap((candidate) => candidate.paths.map(pathKey))),
  };
  const transitions: Transition[] = [
    ...open.flatMap((incident) => endOf(incident, successors.get(incident), scene, exceptions) ?? []),
    ...candidates
      .filter(({ finding }) => !finding.accepted)
      .flatMap((candidate) => transitionFor(candidate, matches.get(candidate), dating) ?? []),
  ];

  // A failure that is waiting to be judged may be a fault, so the cluster cannot be called healthy meanwhile.
  const unjudged = [held, ...pending.waiting.map(({ candidate }) => candidate.paths)];
  const isInDoubt =
    unjudged.flat().some((probe) => !verdict.isAtChurningNode(probe) || flaky.isAtLossyNode(probe)) ||
    pending.waiting.some(({ candidate }) => candidate.isMeasured);
  const diagnosis = diagnosisOf(view, [...findingsAfter(open, transitions), ...quiet], causes, isInDoubt);
  diagnosis.notChecked.unshift(...graceNotes(verdict, held, pending));

  // While the cluster reporter is away nothing is compared, which must not restart those clocks.
  const seen = whole.clusterFresh ? sightings.memory : (memory?.sightings ?? []);
  const everPassed = state.timeless ? memory?.everPassed : [...whole.probes.everPassed].sort();
  const charges = [
    ...candidates.filter(({ finding }) => !finding.accepted),
    ...open.map(({ finding, tracking }) => ({ finding, paths: tracking.paths })),
  ];
  const verdictTimes = [
    ...verdict.endings,
    ...heldProbePolls(whole, held, charges, verdict.failingSince),
    ...pending.waiting.map(({ since, until }) => (until > state.at ? until : pollAfter(state.at, since))),
  ];
  const isSoon = (time: number): boolean => time > state.at && time - state.at < WAITS.confirmingPoll;
  // Lost reports can drag a confirmation out. A failure that nobody has been told of stays urgent all the same.
  const isUntold = ({ candidate, since }: (typeof pending.waiting)[number]): boolean =>
    candidate.paths.length > 0 && !matches.has(candidate) && state.at - since < waits.longest;
  const isConfirming = verdictTimes.some(isSoon) || pending.waiting.some(isUntold);
  const dueTimes = [
    ...verdictTimes,
    ...sightingPolls(state.at, seen),
    ...(found.some(({ isMeasured }) => isMeasured) ? [state.at + WAITS.slowestPoll] : []),
    ...silenceDeadlines(whole),
  ];
  return {
    diagnosis,
    transitions,
    memory: { grace: verdict.memory, flaky: flaky.memory, pending: pending.memory, sightings: seen, everPassed },
    nextDueAt: state.timeless ? undefined : earliestAfter(state.at, dueTimes),
    isConfirming: isConfirming && !state.timeless && diagnosis.status !== 'healthy',
    roster: buildRoster(whole, surveyNames(whole)),
    ruleFailures: causes.failures,
  };
}
