import { createHash } from 'node:crypto';
import type { Component } from '../finding.ts';
import { WAITS } from '../view/index.ts';
import type { Move } from './moves.ts';

/** One component's move to one version. */
export interface Wave {
  /** The id of the upgrade, if this is its first wave. */
  id: string;
  component: Component;
  to: string;
  startedAt: number;
  /** When its last node moved on or left. Infinite while one still runs the version. */
  heldUntil: number;
  from: Set<string>;
  byNode: Map<string, Move>;
}

/** An upgrade before it is judged: the waves that reached exactly the same nodes together. */
export interface Rollout {
  id: string;
  waves: Wave[];
  /** Each node's moves, earliest first. */
  byNode: Map<string, Move[]>;
  startedAt: number;
  lastChangeAt: number;
}

/** No later move joins such a wave, or counts as its rollback. */
export function isOver({ heldUntil }: Wave, at: number): boolean {
  return at - heldUntil > WAITS.abandonedUpgrade;
}

function extend(wave: Wave, move: Move): Wave {
  wave.from.add(move.from);
  wave.byNode.set(move.node, move);
  wave.heldUntil = Math.max(wave.heldUntil, move.until ?? Number.POSITIVE_INFINITY);
  return wave;
}

function waveOf([first, ...rest]: readonly [Move, ...Move[]]): Wave {
  const { component, to, at } = first;
  const id = `upg_${createHash('sha256').update(`${component} ${to} ${at}`).digest('hex').slice(0, 20)}`;
  const wave: Wave = { id, component, to, startedAt: at, heldUntil: at, from: new Set(), byNode: new Map() };
  return [first, ...rest].reduce(extend, wave);
}

/** `begun` are the moves of earlier waves, which the new moves may join. */
export function findWaves(moves: readonly Move[], begun: readonly [Move, ...Move[]][]): Wave[] {
  const waves: Wave[] = [];
  const byVersion = new Map<string, Wave[]>();
  const add = (wave: Wave): void => {
    const key = `${wave.component} ${wave.to}`;
    byVersion.set(key, [...(byVersion.get(key) ?? []), wave]);
    waves.push(wave);
  };
  for (const earlier of begun) add(waveOf(earlier));
  for (const move of moves) {
    const latestTo = (version: string): Wave | undefined =>
      byVersion.get(`${move.component} ${version}`)?.findLast((wave) => !isOver(wave, move.at));
    const [wave, opposite] = [latestTo(move.to), latestTo(move.from)];
    // A rollback is an upgrade of its own, and so is a second attempt after it.
    const isReversal = opposite?.from.has(move.to) && opposite.startedAt > (wave?.startedAt ?? 0);
    if (!wave || isReversal || wave.byNode.has(move.node)) add(waveOf([move]));
    else extend(wave, move);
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
  for (const [node, move] of a.byNode) if (!cameTogether(move, b.byNode.get(node))) return false;
  return true;
}

function toRollout(waves: [Wave, ...Wave[]]): Rollout {
  const [{ id, startedAt, byNode: firstMoves }] = waves;
  const movesOf = (node: string): Move[] =>
    waves.flatMap((wave) => wave.byNode.get(node) ?? []).sort((a, b) => a.at - b.at);
  const byNode = new Map([...firstMoves.keys()].map((node) => [node, movesOf(node)]));
  const times = [...byNode.values()].flat().map((move) => move.at);
  return { id, waves, byNode, startedAt, lastChangeAt: times.reduce((a, b) => Math.max(a, b)) };
}

/** Oldest first. */
export function findRollouts(waves: readonly Wave[]): Rollout[] {
  const groups: [Wave, ...Wave[]][] = [];
  for (const wave of waves) {
    const group = groups.find((others) => others.every((other) => belongTogether(wave, other)));
    if (group) group.push(wave);
    else groups.push([wave]);
  }
  return groups.map(toRollout);
}
