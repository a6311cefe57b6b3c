import type { Upgrade } from '../finding.ts';
import { compareText, distinct, WAITS } from '../view/index.ts';
import { suspicionFor } from './blame.ts';
import type { Epoch } from './epochs.ts';
import { type Fault, withCapturedFaults } from './faults.ts';
import type { Move } from './moves.ts';
import { findRollouts, type Rollout } from './rollouts.ts';

export interface JudgedUpgrade {
  upgrade: Upgrade;
  /** When it reached each node. */
  reachedAt: Map<string, number>;
  lastChangeAt: number;
  /** The rules of the faults that it is blamed for. */
  broke: string[];
  /** The changed nodes that await their first probe results. */
  awaiting: string[];
}

type Standing = 'passed' | 'awaited' | 'unproven' | 'moved on';

function standingOf(move: Move | undefined, now: number): Standing {
  if (move?.epochs.some((epoch) => epoch.passedAt !== undefined)) return 'passed';
  if (!move || move.epochs.some((epoch) => epoch.probedAt !== undefined)) return 'unproven';
  if (move.until !== undefined) return 'moved on';
  const mayStillCome = !move.epochs.at(-1)?.settled && now - move.at < WAITS.firstProbes;
  return mayStillCome ? 'awaited' : 'unproven';
}

function changesOf({ byNode, components }: Rollout): Upgrade['changes'] {
  const moves = [...byNode.values()].flat();
  const changes = new Map(moves.map(({ component, from, to }) => [`${component} ${from}`, { component, from, to }]));
  return [...changes.values()].sort((a, b) => components.indexOf(a.component) - components.indexOf(b.component));
}

function verdictOf(standings: readonly Standing[], isBlamed: boolean, isSuspected: boolean): Upgrade['verdict'] {
  if (isBlamed) return 'regressed';
  if (standings.includes('awaited')) return 'in-progress';
  return !isSuspected && standings.includes('passed') && !standings.includes('unproven') ? 'clean' : 'unknown';
}

/** Finds a cluster's upgrades and judges each by all the evidence so far. Newest first. */
export function judgeUpgrades(epochs: readonly Epoch[], incidents: readonly Fault[], now: number): JudgedUpgrade[] {
  const rollouts = findRollouts(epochs);
  const suspicions = withCapturedFaults(incidents, epochs).map((fault) => ({
    fault,
    ...suspicionFor(fault, rollouts),
  }));
  return rollouts.toReversed().map((rollout) => {
    const nodes = [...rollout.byNode.keys()].sort(compareText);
    const standings = nodes.map((node) => standingOf(rollout.byNode.get(node)?.at(-1), now));
    const awaiting = nodes.filter((_, index) => standings[index] === 'awaited');
    const blamed = suspicions.filter(({ culprit }) => culprit === rollout).map(({ fault }) => fault);
    const isSuspected = suspicions.some(({ suspects }) => suspects.includes(rollout));
    const upgrade: Upgrade = {
      id: rollout.id,
      changes: changesOf(rollout),
      nodes,
      startedAt: new Date(rollout.startedAt).toISOString(),
      endedAt: awaiting.length > 0 ? null : new Date(rollout.lastChangeAt).toISOString(),
      verdict: verdictOf(standings, blamed.length > 0, isSuspected),
      incidents: blamed.flatMap(({ id }) => id ?? []),
    };
    const reachedAt = new Map([...rollout.byNode].map(([node, [first]]) => [node, first?.at ?? rollout.startedAt]));
    const broke = distinct(blamed.map(({ rule }) => rule));
    return { upgrade, reachedAt, lastChangeAt: rollout.lastChangeAt, broke, awaiting };
  });
}

export function describeUpgrade({ changes }: Pick<Upgrade, 'changes'>): string {
  return changes.map(({ component, from, to }) => `${component} ${from} → ${to}`).join(', ');
}
