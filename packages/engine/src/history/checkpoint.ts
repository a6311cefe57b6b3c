// A checkpoint stands in for every epoch and fault before its time, so that judging costs the same after a year as after
// a week. It holds only the upgrades that are still open. It can always be made again from the epochs.
import type { Epoch } from './epochs.ts';
import { findMoves, hasRebooted, type Move, type NodeStandings, type Stretch } from './moves.ts';
import { findWaves, type Wave } from './rollouts.ts';

/** What a fault says against one wave of an upgrade. */
export interface Charge {
  wave: string;
  rule: string;
  incident?: string;
  /** Otherwise it is only suspected. */
  isProven: boolean;
}

export interface Checkpoint {
  at: number;
  standings: NodeStandings;
  /** The moves of each open wave, oldest first. */
  waves: [Move, ...Move[]][];
  /** From the faults that ended before it, which are not judged again. */
  charges: Charge[];
}

/** The waves as they stood just before `until`. The checkpoint is left as it is. */
export function wavesUntil(
  until: number,
  epochs: readonly Epoch[],
  checkpoint: Checkpoint | undefined,
): { waves: Wave[]; standings: NodeStandings } {
  const { at = Number.NEGATIVE_INFINITY, waves = [], standings: earlier } = checkpoint ?? {};
  // A node that was broken for days passes its probes in an epoch that the checkpoint has already taken in.
  const revised = new Map(epochs.filter((epoch) => epoch.at < at).map((epoch) => [epoch.node, epoch]));
  const resume = (move: Move): Move => {
    const epoch = revised.get(move.node);
    const outcome = { probedAt: epoch?.probedAt, passedAt: epoch?.passedAt };
    return { ...move, epochs: move.epochs.map((old) => (old.at === epoch?.at ? { ...old, ...outcome } : old)) };
  };
  const begun = waves.map(([first, ...rest]): [Move, ...Move[]] => [resume(first), ...rest.map(resume)]);
  const later = epochs.filter((epoch) => epoch.at >= at);
  const { moves, standings } = findMoves(later, { standings: earlier, moves: begun.flat() }, until);
  return { waves: findWaves(moves, begun), standings };
}

/** A node may keep a version through hundreds of epochs. Only these few bear on a verdict or on blame. */
function tellingEpochs({ epochs }: Move): Stretch[] {
  const [first] = epochs;
  const telling = new Set([
    first,
    first && epochs.find((epoch) => hasRebooted(first, epoch)),
    epochs.find(({ passedAt }) => passedAt !== undefined),
    epochs.findLast(({ settled, passedAt }) => settled && passedAt !== undefined),
    epochs.findLast(({ probedAt }) => probedAt !== undefined),
    epochs.at(-1),
  ]);
  return epochs
    .filter((epoch) => telling.has(epoch))
    .map(({ at, versions: { kernel }, bootId, settled, probedAt, passedAt }) => ({
      at,
      versions: { kernel },
      bootId,
      settled,
      probedAt,
      passedAt,
    }));
}

/** Moves the checkpoint on to `at`, keeping the waves that `open` names and the charges against them. */
export function advanceCheckpoint(
  checkpoint: Checkpoint | undefined,
  epochs: readonly Epoch[],
  { at, open, charges }: { at: number; open: ReadonlySet<string>; charges: readonly Charge[] },
): Checkpoint {
  const { waves, standings } = wavesUntil(at, epochs, checkpoint);
  return {
    at,
    standings,
    waves: waves.flatMap(({ id, byNode }): Checkpoint['waves'] => {
      const [first, ...rest] = [...byNode.values()].map((move) => ({ ...move, epochs: tellingEpochs(move) }));
      return first && open.has(id) ? [[first, ...rest]] : [];
    }),
    charges: charges.filter(({ wave }) => open.has(wave)),
  };
}
