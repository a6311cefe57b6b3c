import { createHash } from 'node:crypto';
import type { Component } from '../finding.ts';
import { WAITS } from '../view/index.ts';
import type { Epoch } from './epochs.ts';
import { findMoves, type Move } from './moves.ts';

/** One component's move to one version. */
interface Wave {
  component: Component;
  to: string;
  startedAt: number;
  from: Set<string>;
  byNode: Map<string, Move>;
}

/** An upgrade before it is judged: the waves that reached exactly the same nodes together. */
export interface Rollout {
  id: string;
  components: Component[];
  /** Each node's moves, earliest first. */
  byNode: Map<string, Move[]>;
  startedAt: number;
  lastChangeAt: number;
}

function findWaves(moves: readonly Move[]): Wave[] {
  const waves: Wave[] = [];
  const latest = new Map<string, Wave>();
  for (const move of moves) {
    const key = `${move.component} ${move.to}`;
    let wave = latest.get(key);
    // A rollback is an upgrade of its own, and so is a second attempt after it.
    const opposite = latest.get(`${move.component} ${move.from}`);
    const isReversal = opposite?.from.has(move.to) && opposite.startedAt > (wave?.startedAt ?? 0);
    if (!wave || isReversal || wave.byNode.has(move.node)) {
      wave = { component: move.component, to: move.to, startedAt: move.at, from: new Set(), byNode: new Map() };
      latest.set(key, wave);
      waves.push(wave);
    }
    wave.from.add(move.from);
    wave.byNode.set(move.node, move);
  }
  return waves;
}

/** Two changes came together if the node was not seen working between them. */
function cameTogether(a: Move, b: Move | undefined): boolean {
  if (!b) return false;
  const [first, second] = a.at <= b.at ? [a, b] : [b, a];
  const workedBetween = first.epochs.some(({ passedAt }) => passedAt !== undefined && passedAt < second.at);
  return second.at - first.at <= WAITS.changesTogether && !workedBetween;
}

function belongTogether(a: Wave, b: Wave): boolean {
  if (a.component === b.component || a.byNode.size !== b.byNode.size) return false;
  return [...a.byNode].every(([node, move]) => cameTogether(move, b.byNode.get(node)));
}

function toRollout(waves: [Wave, ...Wave[]]): Rollout {
  const [first] = waves;
  const movesOf = (node: string): Move[] =>
    waves.flatMap((wave) => wave.byNode.get(node) ?? []).sort((a, b) => a.at - b.at);
  const byNode = new Map([...first.byNode.keys()].map((node) => [node, movesOf(node)]));
  const times = [...byNode.values()].flat().map((move) => move.at);
  const { startedAt } = first;
  const digest = createHash('sha256').update(`${first.component} ${first.to} ${startedAt}`).digest('hex');
  return {
    id: `upg_${digest.slice(0, 20)}`,
    components: waves.map((wave) => wave.component),
    byNode,
    startedAt,
    lastChangeAt: times.reduce((a, b) => Math.max(a, b)),
  };
}

/** Oldest first. */
export function findRollouts(epochs: readonly Epoch[]): Rollout[] {
  const groups: [Wave, ...Wave[]][] = [];
  for (const wave of findWaves(findMoves(epochs))) {
    const group = groups.find((waves) => waves.every((other) => belongTogether(wave, other)));
    if (group) group.push(wave);
    else groups.push([wave]);
  }
  return groups.map(toRollout);
}
