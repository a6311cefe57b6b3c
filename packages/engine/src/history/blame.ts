// Blame by evidence, not by coincidence. An upgrade is a suspect if the rule allows it and the fault followed it on
// the faulty nodes. It is to blame if it also fits better than any other, judged by the nodes that took it and are well.
import type { Component } from '../finding.ts';
import { RULES } from '../rules/graph.ts';
import { WAITS } from '../view/index.ts';
import { beganAt, type Fault } from './faults.ts';
import { hasRebooted, type Move } from './moves.ts';
import type { Rollout } from './rollouts.ts';

export interface Suspicion {
  culprit?: Rollout;
  /** With no culprit: the upgrades that the evidence neither convicts nor clears. */
  suspects: Rollout[];
}

/** A finding may name a few nodes that only suffer. */
const LEAST_COVERAGE = 0.8;
/** Of the nodes that had the chance to break. Below this, timing alone must be conclusive. */
const LEAST_HIT_RATE = 0.5;
/** Hit rates closer than this do not tell two upgrades apart, unless one broke every node that it reached. */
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
  /** Captures are far apart, so what first shows in the same one need not have come together. */
  isTimed: boolean;
  curedByRollback: boolean;
}

/** k3s and RKE2 ship these inside the kubelet's release. */
const BUNDLED_COMPONENTS: readonly Component[] = ['kubelet', 'cni', 'kube-proxy', 'runtime'];

export function canCause(move: Pick<Move, 'component' | 'to'>, causes: readonly Component[]): boolean {
  const isBundle = move.component === 'kubelet' && /\+(k3s|rke2)/.test(move.to);
  return (isBundle ? BUNDLED_COMPONENTS : [move.component]).some((component) => causes.includes(component));
}

/** Part of a change made in place, such as a new default, may wait for this. */
function firstRebootAfter({ withBoot, epochs: [first, ...later] }: Move): number | undefined {
  return withBoot || !first ? undefined : later.find((epoch) => hasRebooted(first, epoch))?.at;
}

function linkOf(move: Move, onset: number): Link {
  const from = move.at - (move.epochs[0]?.settled ? 0 : WAITS.versionLag);
  if (onset < from || onset >= (move.until ?? Number.POSITIVE_INFINITY)) return LINK.none;
  const worked = move.epochs.filter(({ passedAt }) => passedAt !== undefined && passedAt < onset);
  // If a node worked in a capture taken after the change, a later fault does not follow from that change.
  const follows = (event: number): boolean =>
    onset - event <= WAITS.faultAfterChange && !worked.some(({ at, settled }) => settled && at >= event);
  if (follows(move.at) && worked.length === 0) return LINK.atOnce;
  const rebootAt = firstRebootAfter(move);
  if (rebootAt !== undefined && onset >= rebootAt - WAITS.versionLag && follows(rebootAt)) return LINK.atFirstReboot;
  return follows(move.at) ? LINK.soonAfter : LINK.none;
}

/** Whether a node that is not at fault has been through what broke the others, and been probed since. */
function survived(move: Move, link: Link): boolean {
  const from = link === LINK.atFirstReboot && !move.withBoot ? firstRebootAfter(move) : move.at;
  return from !== undefined && move.epochs.some(({ at, probedAt }) => at >= from && probedAt !== undefined);
}

function fitOf(rollout: Rollout, fault: Fault, causes: readonly Component[]): Fit | undefined {
  const moveOn = (node: string): Move | undefined => rollout.byNode.get(node)?.find((move) => canCause(move, causes));
  const hits = fault.onsets.flatMap(([node, onset]) => {
    const move = moveOn(node);
    const link = move ? linkOf(move, onset) : LINK.none;
    return move && link !== LINK.none ? [{ move, link, onset }] : [];
  });
  // A fault that was there before is not the upgrade's, however far it spreads afterwards.
  const began = beganAt(fault);
  if (!hits.some(({ onset }) => onset === began)) return undefined;

  const link = hits.map((hit) => hit.link).sort((a, b) => a - b)[0] ?? LINK.none;
  const faulty = new Set(fault.onsets.map(([node]) => node));
  const survivors = [...rollout.byNode.keys()].filter((node) => {
    const move = moveOn(node);
    // DNS runs on a few nodes for all, so the others say nothing of it.
    const isShared = move?.component === 'dns' && fault.rule.startsWith('dns-');
    return move && !isShared && !faulty.has(node) && survived(move, link);
  });
  const { resolvedAt = Number.NaN } = fault;
  const undoneAt = hits.reduce((last, { move }) => Math.max(last, move.until ?? Number.POSITIVE_INFINITY), 0);
  return {
    rollout,
    link,
    coverage: hits.length / faulty.size,
    hitRate: hits.length / (hits.length + survivors.length),
    isTimed: hits.every(({ move }) => !move.epochs[0]?.settled),
    curedByRollback: resolvedAt >= undoneAt && resolvedAt - undoneAt <= WAITS.faultAfterChange,
  };
}

/** Negative if `a` explains the fault better, zero if the evidence cannot tell them apart. */
function compareFits(a: Fit, b: Fit): number {
  const isOneExact = a.hitRate === 1 || b.hitRate === 1;
  const hitRates = isOneExact || Math.abs(a.hitRate - b.hitRate) >= HIT_RATE_MARGIN ? b.hitRate - a.hitRate : 0;
  return (
    b.coverage - a.coverage || Number(b.curedByRollback) - Number(a.curedByRollback) || hitRates || b.link - a.link
  );
}

function isConvincing({ coverage, hitRate, link, isTimed, curedByRollback }: Fit): boolean {
  return (
    coverage >= LEAST_COVERAGE && ((link === LINK.atOnce && isTimed) || hitRate >= LEAST_HIT_RATE || curedByRollback)
  );
}

export function causesOf(rule: string): readonly Component[] {
  return RULES.find(({ id }) => id === rule)?.causedByUpgradeOf ?? [];
}

export function suspicionFor(fault: Fault, rollouts: readonly Rollout[]): Suspicion {
  const causes = causesOf(fault.rule);
  const fits = rollouts.flatMap((rollout) => fitOf(rollout, fault, causes) ?? []);
  const unbeaten = fits.filter((fit) => fits.every((other) => compareFits(fit, other) <= 0));
  const [best] = unbeaten;
  if (best && unbeaten.length === 1 && isConvincing(best)) return { culprit: best.rollout, suspects: [] };
  return { suspects: (best ? unbeaten : fits).map((fit) => fit.rollout) };
}
