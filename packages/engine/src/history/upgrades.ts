import type { Upgrade } from '../finding.ts';
import { compareText, distinct, groupBy, WAITS } from '../view/index.ts';
import { canCause, causesOf, suspicionFor } from './blame.ts';
import { advanceCheckpoint, type Charge, type Checkpoint, wavesUntil } from './checkpoint.ts';
import type { Epoch } from './epochs.ts';
import { type Fault, withCapturedFaults } from './faults.ts';
import type { Move } from './moves.ts';
import { findRollouts, isOver, type Rollout } from './rollouts.ts';

/** What is stored of an upgrade, for lists, the gate and risks. */
export interface UpgradeRecord {
  upgrade: Upgrade;
  lastChangeAt: number;
  /** The rules of the faults that it is blamed for. */
  broke: string[];
  /** The changed nodes that await their first probe results. */
  awaiting: string[];
  /** The CNI and its mode before it. */
  network?: string;
}

export interface JudgedUpgrade extends UpgradeRecord {
  /** When it reached each node. */
  reachedAt: Map<string, number>;
  /** An open upgrade is judged again at the next review. The verdict on any other is final. */
  isOpen: boolean;
}

export interface UpgradeEvidence {
  /** Without one, the epochs and faults are all that the cluster has. */
  checkpoint?: Checkpoint;
  /** Those from the checkpoint on, and any earlier ones that have just changed. */
  epochs: readonly Epoch[];
  /** Those that had not ended by the checkpoint. */
  faults: readonly Fault[];
}

export interface UpgradeReview {
  /** Newest first. Those that had closed by the given checkpoint are not among them. */
  upgrades: JudgedUpgrade[];
  /** Absent while the given one stands. */
  checkpoint?: Checkpoint;
  /** When time alone may change a verdict. */
  dueAt?: number;
}

/** A checkpoint is as large as the cluster, so it moves on in steps of at least this. */
const CHECKPOINT_STEP_MS = 6 * 3_600_000;

type Standing = 'passed' | 'awaited' | 'unproven' | 'moved on';

function standingOf(move: Move | undefined, now: number): Standing {
  if (move?.epochs.some((epoch) => epoch.passedAt !== undefined)) return 'passed';
  if (!move || move.epochs.some((epoch) => epoch.probedAt !== undefined)) return 'unproven';
  if (move.until !== undefined) return 'moved on';
  const mayStillCome = !move.epochs.at(-1)?.settled && now - move.at < WAITS.firstProbes;
  return mayStillCome ? 'awaited' : 'unproven';
}

function changesOf({ byNode, waves }: Rollout): Upgrade['changes'] {
  const components = waves.map(({ component }) => component);
  const moves = [...byNode.values()].flat();
  const changes = new Map(moves.map(({ component, from, to }) => [`${component} ${from}`, { component, from, to }]));
  return [...changes.values()].sort((a, b) => components.indexOf(a.component) - components.indexOf(b.component));
}

function verdictOf(standings: readonly Standing[], isBlamed: boolean, isSuspected: boolean): Upgrade['verdict'] {
  if (isBlamed) return 'regressed';
  if (standings.includes('awaited')) return 'in-progress';
  return !isSuspected && standings.includes('passed') && !standings.includes('unproven') ? 'clean' : 'unknown';
}

function chargesBy(fault: Fault, rollouts: readonly Rollout[]): Charge[] {
  const { culprit, suspects } = suspicionFor(fault, rollouts);
  const causes = causesOf(fault.rule);
  return (culprit ? [culprit] : suspects)
    .flatMap(({ waves }) => waves.filter((wave) => canCause(wave, causes)))
    .map(({ id }) => ({ wave: id, rule: fault.rule, incident: fault.id, isProven: culprit !== undefined }));
}

function judge(rollout: Rollout, charges: readonly Charge[], now: number): Omit<JudgedUpgrade, 'isOpen'> {
  const { id, byNode, startedAt, lastChangeAt } = rollout;
  const nodes = [...byNode.keys()].sort(compareText);
  const standings = nodes.map((node) => standingOf(byNode.get(node)?.at(-1), now));
  const awaiting = nodes.filter((_, index) => standings[index] === 'awaited');
  const proven = charges.filter(({ isProven }) => isProven);
  const upgrade: Upgrade = {
    id,
    changes: changesOf(rollout),
    nodes,
    startedAt: new Date(startedAt).toISOString(),
    endedAt: awaiting.length > 0 ? null : new Date(lastChangeAt).toISOString(),
    verdict: verdictOf(standings, proven.length > 0, charges.length > 0),
    incidents: distinct(proven.map(({ incident }) => incident)),
  };
  const reachedAt = new Map([...byNode].map(([node, [first]]) => [node, first?.at ?? startedAt]));
  const network = [...byNode.values()].flat().find((move) => move.network)?.network;
  return { upgrade, reachedAt, lastChangeAt, broke: distinct(proven.map(({ rule }) => rule)), awaiting, network };
}

/** The time that the next checkpoint is for, if one is called for. */
function nextCheckpointAt({ checkpoint, epochs }: UpgradeEvidence, now: number): number | undefined {
  const { at: last = Number.NEGATIVE_INFINITY } = checkpoint ?? {};
  const next = Math.max(last, now - WAITS.revisableBlame);
  // The faults that captures show are found by comparing them, so a checkpoint must not come between two.
  if (epochs.some(({ at, settled }) => settled && at >= next)) return undefined;
  const isDue = next - last >= CHECKPOINT_STEP_MS && (checkpoint !== undefined || epochs.some(({ at }) => at < next));
  return isDue || epochs.some(({ at }) => at < last) ? next : undefined;
}

/** When the first of the awaited nodes stops being awaited. */
function patienceEndsAt(rollouts: readonly Rollout[], now: number): number | undefined {
  const moves = rollouts.flatMap(({ byNode }) => [...byNode.values()].flatMap((own) => own.at(-1) ?? []));
  const awaited = moves.filter((move) => standingOf(move, now) === 'awaited');
  return awaited.length > 0
    ? awaited.reduce((first, { at }) => Math.min(first, at), now) + WAITS.firstProbes
    : undefined;
}

/**
 * Finds a cluster's upgrades and judges each by all the evidence so far. An upgrade stays open while a node runs what it
 * brought, since a fault may yet follow that node's first reboot, and while a fault that may be its doing lasts.
 */
export function reviewUpgrades(evidence: UpgradeEvidence, now: number): UpgradeReview {
  const { checkpoint, epochs } = evidence;
  const rollouts = findRollouts(wavesUntil(Number.POSITIVE_INFINITY, epochs, checkpoint).waves);
  const at = nextCheckpointAt(evidence, now);
  const hasEnded = ({ id, resolvedAt = now }: Fault): boolean => at !== undefined && (!id || resolvedAt < at);
  const faults = withCapturedFaults(evidence.faults, epochs);
  const chargesOf = (some: Fault[]): Charge[] => some.flatMap((fault) => chargesBy(fault, rollouts));
  const final = [...(checkpoint?.charges ?? []), ...chargesOf(faults.filter(hasEnded))];
  const current = chargesOf(faults.filter((fault) => !hasEnded(fault)));

  const accused = new Set(current.map(({ wave }) => wave));
  const isOpen = ({ waves }: Rollout): boolean =>
    at === undefined || waves.some((wave) => !isOver(wave, at) || accused.has(wave.id));
  const against = groupBy([...final, ...current], ({ wave }) => wave);
  const upgrades = rollouts.toReversed().map((rollout) => {
    const charges = rollout.waves.flatMap(({ id }) => against.get(id) ?? []);
    return { ...judge(rollout, charges, now), isOpen: isOpen(rollout) };
  });
  const open = new Set(rollouts.filter(isOpen).flatMap(({ waves }) => waves.map(({ id }) => id)));
  return {
    upgrades,
    checkpoint: at === undefined ? undefined : advanceCheckpoint(checkpoint, epochs, { at, open, charges: final }),
    dueAt: patienceEndsAt(rollouts, now),
  };
}

export function describeUpgrade({ changes }: Pick<Upgrade, 'changes'>): string {
  return changes.map(({ component, from, to }) => `${component} ${from} → ${to}`).join(', ');
}
