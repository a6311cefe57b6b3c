// Blame by evidence, not by coincidence. An upgrade is a suspect if the rule allows it and the fault followed it on
// the faulty nodes. It is to blame if it also fits better than any other, judged by the nodes that took it and are well.
import type { Component } from '../finding.ts';
import { RULES } from '../rules/index.ts';
import { hasRebooted, type Move } from './moves.ts';
import type { Rollout } from './rollouts.ts';

/** An incident, as far as blame needs it. */
export interface Fault {
  id: string;
  rule: string;
  onsets: readonly [node: string, at: number][];
  resolvedAt?: number;
}

export interface Suspicion {
  culprit?: Rollout;
  /** With no culprit: the upgrades that the evidence neither convicts nor clears. */
  suspects: Rollout[];
}

/** How long after a change, or a reboot, a fault still counts as following it. */
const SOON_MS = 30 * 60_000;
/** A finding may name a few nodes that only suffer. */
const LEAST_COVERAGE = 0.8;
/** Of the nodes that had the chance to break. Below this, timing alone must be conclusive. */
const LEAST_HIT_RATE = 0.5;
/** Hit rates closer than this do not tell two upgrades apart. */
const HIT_RATE_MARGIN = 0.2;

/** How closely the fault followed on one node. Higher is closer. */
const LINK = { none: 0, atFirstReboot: 1, soonAfter: 2, atOnce: 3 } as const;
type Link = (typeof LINK)[keyof typeof LINK];

interface Fit {
  rollout: Rollout;
  link: Link;
  /** The share of the faulty nodes on which the fault followed it. */
  coverage: number;
  hitRate: number;
  curedByRollback: boolean;
}

/** k3s and RKE2 ship these inside the kubelet's release. */
const BUNDLED_COMPONENTS: readonly Component[] = ['kubelet', 'cni', 'kube-proxy', 'runtime'];

function canCause(move: Move, causes: readonly Component[]): boolean {
  const isBundle = move.component === 'kubelet' && /\+(k3s|rke2)/.test(move.to);
  return (isBundle ? BUNDLED_COMPONENTS : [move.component]).some((component) => causes.includes(component));
}

/** Part of a change made in place, such as a new default, may wait for this. */
function firstRebootAfter({ withBoot, epochs: [first, ...later] }: Move): number | undefined {
  return withBoot || !first ? undefined : later.find((epoch) => hasRebooted(first, epoch))?.at;
}

function linkOf(move: Move, onset: number): Link {
  if (onset < move.at || onset >= (move.until ?? Number.POSITIVE_INFINITY)) return LINK.none;
  const worked = move.epochs.find(({ passedAt }) => passedAt !== undefined && passedAt < onset);
  const isSoon = onset - move.at <= SOON_MS;
  if (isSoon && !worked) return LINK.atOnce;
  const rebootAt = firstRebootAfter(move);
  if (rebootAt !== undefined && onset >= rebootAt && onset - rebootAt <= SOON_MS) return LINK.atFirstReboot;
  // A capture counts as settled: what works in it is not about to break.
  return isSoon && !worked?.settled ? LINK.soonAfter : LINK.none;
}

/** Whether a node that is not at fault has been through what broke the others, and worked. */
function survived(move: Move, link: Link): boolean {
  const from = link === LINK.atFirstReboot && !move.withBoot ? firstRebootAfter(move) : move.at;
  return from !== undefined && move.epochs.some(({ at, passedAt }) => at >= from && passedAt !== undefined);
}

function fitOf(rollout: Rollout, fault: Fault, causes: readonly Component[]): Fit | undefined {
  const moveOn = (node: string): Move | undefined => rollout.byNode.get(node)?.find((move) => canCause(move, causes));
  const hits = fault.onsets.flatMap(([node, onset]) => {
    const move = moveOn(node);
    const link = move ? linkOf(move, onset) : LINK.none;
    return move && link !== LINK.none ? [{ move, link, onset }] : [];
  });
  // A fault that was there before is not the upgrade's, however far it spreads afterwards.
  const began = fault.onsets.reduce((earliest, [, onset]) => Math.min(earliest, onset), Number.POSITIVE_INFINITY);
  if (!hits.some(({ onset }) => onset === began)) return undefined;

  const link = hits.map((hit) => hit.link).sort((a, b) => a - b)[0] ?? LINK.none;
  const faulty = new Set(fault.onsets.map(([node]) => node));
  const survivors = [...rollout.byNode.keys()].filter((node) => {
    const move = moveOn(node);
    return move && !faulty.has(node) && survived(move, link);
  });
  const { resolvedAt = Number.NaN } = fault;
  const undoneAt = hits.reduce((last, { move }) => Math.max(last, move.until ?? Number.POSITIVE_INFINITY), 0);
  return {
    rollout,
    link,
    coverage: hits.length / faulty.size,
    hitRate: hits.length / (hits.length + survivors.length),
    curedByRollback: resolvedAt >= undoneAt && resolvedAt - undoneAt <= SOON_MS,
  };
}

/** Negative if `a` explains the fault better, zero if the evidence cannot tell them apart. */
function compareFits(a: Fit, b: Fit): number {
  const hitRates = Math.abs(a.hitRate - b.hitRate) >= HIT_RATE_MARGIN ? b.hitRate - a.hitRate : 0;
  return (
    b.coverage - a.coverage || Number(b.curedByRollback) - Number(a.curedByRollback) || hitRates || b.link - a.link
  );
}

function isConvincing({ coverage, hitRate, link, curedByRollback }: Fit): boolean {
  return coverage >= LEAST_COVERAGE && (link === LINK.atOnce || hitRate >= LEAST_HIT_RATE || curedByRollback);
}

export function suspicionFor(fault: Fault, rollouts: readonly Rollout[]): Suspicion {
  const causes = RULES.find(({ id }) => id === fault.rule)?.causedByUpgradeOf ?? [];
  const fits = rollouts.flatMap((rollout) => fitOf(rollout, fault, causes) ?? []);
  const unbeaten = fits.filter((fit) => fits.every((other) => compareFits(fit, other) <= 0));
  const [best] = unbeaten;
  if (best && unbeaten.length === 1 && isConvincing(best)) return { culprit: best.rollout, suspects: [] };
  return { suspects: (best ? unbeaten : fits).map((fit) => fit.rollout) };
}
