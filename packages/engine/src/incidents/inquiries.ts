// Which incidents' blame an evaluation revises, where to look for the changes behind each, and who is told. The caller
// reads the timeline in between: `blameInquiries`, then `searchFor`, then `concludeInquiry`.
import { isDeepStrictEqual } from 'node:util';
import type { Blame, Finding, StateChange } from '../finding.ts';
import type { Fault } from '../history/faults.ts';
import { changesThatMatter, lastRelevantChange } from '../history/relevance.ts';
import type { JudgedUpgrade } from '../history/upgrades.ts';
import { distinct, WAITS } from '../view/index.ts';
import type { Transition } from './incident.ts';

/** How far back to look for a change, where no upgrade is to blame. */
const LOOK_BACK_MS = 86_400_000;
/** An upgrade's first effects on a node may be reported before its new version is. */
const LEAD_MS = 10 * 60_000;
/** The same cause makes the same changes on every node, so a few nodes say it all. */
const SAMPLED_NODES = 4;

/** A transition whose incident has an id, even if it is only now opening. */
export type IncidentStep = Transition & { id: string };

export interface BlamedFault extends Fault {
  id: string;
  blame: Blame | null;
}

export interface RevisedBlame {
  id: string;
  blame: Blame;
  /** The culprit has changed, which is worth a message. */
  notify: boolean;
}

export interface Inquiry {
  fault: BlamedFault;
  culprit?: JudgedUpgrade;
  notify: boolean;
  /** The incident's finding, if this evaluation brings a new one. */
  finding?: Finding;
}

/** Whether blame, and so the verdicts on upgrades, may differ because of it. */
export function bearsOnBlame(step: Transition): boolean {
  return step.type !== 'updated' || step.notify;
}

/** The stored faults as they will be once the steps have been committed. */
export function faultsAfter(stored: readonly BlamedFault[], steps: readonly IncidentStep[], at: number): BlamedFault[] {
  const faults = new Map(stored.map((fault) => [fault.id, fault]));
  for (const step of steps) {
    const { id } = step;
    const known = faults.get(id);
    if (step.type !== 'resolved') {
      faults.set(id, { id, rule: step.finding.rule, onsets: step.tracking.onsets, blame: known?.blame ?? null });
    } else if (known) faults.set(id, { ...known, resolvedAt: at });
  }
  return [...faults.values()];
}

/** What a person would want to be told of again. An upgrade keeps this while it spreads to more nodes. */
function gistOf(upgrade: Blame['upgrade'] | undefined): string[] {
  return distinct(upgrade?.changes.map(({ component, to }) => `${component} ${to}`) ?? []).sort();
}

/** One for each incident that is open, or has only lately resolved. */
export function blameInquiries(
  faults: readonly BlamedFault[],
  steps: readonly IncidentStep[],
  upgrades: readonly JudgedUpgrade[],
  at: number,
): Inquiry[] {
  return faults
    .filter(({ resolvedAt = at }) => at - resolvedAt <= WAITS.revisableBlame)
    .map((fault) => {
      const culprit = upgrades.find(({ upgrade }) => upgrade.incidents.includes(fault.id));
      const step = steps.find(({ id }) => id === fault.id);
      const notify = !isDeepStrictEqual(gistOf(fault.blame?.upgrade), gistOf(culprit?.upgrade));
      const finding = step && step.type !== 'resolved' && bearsOnBlame(step) ? step.finding : undefined;
      return { fault, culprit, notify, finding };
    });
}

/** The part of the timeline in which to look for changes. Undefined if those that the incident has still stand. */
export function searchFor({
  fault,
  culprit,
  notify,
  finding,
}: Inquiry): { nodes: string[]; from: number; to: number } | undefined {
  const sample = fault.onsets.slice(0, SAMPLED_NODES);
  if (sample.length === 0 || !(finding || notify)) return undefined;
  const starts = sample.map(([node, onset]) =>
    culprit ? (culprit.reachedAt.get(node) ?? onset) - LEAD_MS : onset - LOOK_BACK_MS,
  );
  return {
    nodes: sample.map(([node]) => node),
    from: Math.max(0, Math.min(...starts)),
    to: Math.max(...sample.map(([, onset]) => onset)),
  };
}

/** `seen` is what the search found, newest first. Undefined if the blame stands as it is. */
export function concludeInquiry(
  { fault: { id, blame: before }, culprit, notify }: Inquiry,
  seen?: { finding: Finding; changes: readonly StateChange[] },
): RevisedBlame | undefined {
  const found = seen ? (culprit ? changesThatMatter : lastRelevantChange)(seen.finding, seen.changes) : [];
  // The facts behind an old incident may have passed out of retention.
  const blame = { upgrade: culprit?.upgrade ?? null, changes: found.length > 0 ? found : (before?.changes ?? []) };
  return isDeepStrictEqual(blame, before) ? undefined : { id, blame, notify };
}
