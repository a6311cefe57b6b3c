// An incident's states in a row: what changed from each to the next, and what the whole of it was.
import type { Blame, Confidence, Finding, Severity, StateChange, Upgrade } from '../finding.ts';
import { changesThatMatter, lastRelevantChange } from '../history/relevance.ts';
import { compareText, distinct, listOf } from '../view/index.ts';

export interface IncidentState {
  finding: Finding;
  blame: Blame | null;
}

const CERTAINTY: Record<Confidence, number> = { possible: 0, likely: 1, confirmed: 2 };
const GRAVITY: Record<Severity, number> = { info: 0, warning: 1, critical: 2 };

function onlyIn(names: readonly string[], others: readonly string[]): string[] {
  const known = new Set(others);
  return names.filter((name) => !known.has(name));
}

function describeUpgrade({ changes }: Upgrade): string {
  return listOf(changes.map(({ component, from, to }) => `${component} ${from} → ${to}`));
}

function turnOfBlame(before: Blame | null, after: Blame | null): string | undefined {
  const [old, current] = [before?.upgrade, after?.upgrade];
  if (old?.id === current?.id) return undefined;
  return current ? `Blamed on the upgrade of ${describeUpgrade(current)}.` : 'No upgrade is blamed any more.';
}

function turnsOfFinding(before: Finding, after: Finding): (string | false)[] {
  const severity = before.severity !== after.severity && `The severity is now ${after.severity}.`;
  if (before.rule !== after.rule) return [`Diagnosed anew as ${after.rule}: ${after.summary}`, severity];
  const [added, cleared] = [onlyIn(after.nodes, before.nodes), onlyIn(before.nodes, after.nodes)];
  return [
    added.length > 0 && `Spread to ${listOf(added)}.`,
    cleared.length > 0 && `No longer at fault: ${listOf(cleared)}.`,
    severity,
    before.confidence !== after.confidence && `The cause is now ${after.confidence}.`,
  ];
}

/** What a state says that the one before it did not. The first has none before it. */
export function describeTurn(before: IncidentState | undefined, after: IncidentState): string {
  const { severity, summary } = after.finding;
  const turns = before ? turnsOfFinding(before.finding, after.finding) : [`Opened as ${severity}: ${summary}`];
  const sentences = [...turns, turnOfBlame(before?.blame ?? null, after.blame)].filter(Boolean);
  return sentences.join(' ') || 'Its details changed.';
}

/** Of the changes just before a recovery, newest first, those that may have been the cure. */
export function likelyCures(finding: Finding, changes: readonly StateChange[]): StateChange[] {
  const relevant = changesThatMatter(finding, changes);
  return relevant.length > 0 ? relevant : lastRelevantChange(finding, changes);
}

function byExtent(one: Finding, other: Finding): number {
  return (
    GRAVITY[one.severity] - GRAVITY[other.severity] ||
    one.nodes.length - other.nodes.length ||
    one.impact.failingPaths - other.impact.failingPaths
  );
}

/**
 * What a resolved incident is remembered by: its worst state, naming every node that was at fault. Its last state is
 * often only the last node to be mended. States of an earlier diagnosis, or a less certain one, were superseded.
 */
export function overallFinding(earlier: readonly Finding[], last: Finding): Finding {
  const ofCause = [...earlier, last].filter(({ rule }) => rule === last.rule);
  const certainty = Math.max(...ofCause.map(({ confidence }) => CERTAINTY[confidence]));
  const states = ofCause.filter(({ confidence }) => CERTAINTY[confidence] === certainty);
  const worst = states.toSorted(byExtent).at(-1) ?? last;
  const nodes = distinct([...states, last].flatMap((state) => state.nodes)).sort(compareText);
  const others = onlyIn(nodes, worst.nodes);
  if (others.length === 0) return worst;
  const text = `At another time in this incident, the same fault was on ${listOf(others)}.`;
  return { ...worst, nodes, evidence: [...worst.evidence, { text }] };
}
