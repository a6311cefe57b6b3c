// What most rules do with their clues, and with the probes that show whether a clue does harm.
import type { IpFamily, ProbeKind } from '@podpath/snapshot/wire';
import type { Evidence } from '../finding.ts';
import { type ClusterView, distinct, groupBy, listOf, memoize, type Probe } from '../view/index.ts';
import { undeniedFailuresFrom } from './policy/probe-verdicts.ts';
import type { Case, Clue, Description, Some } from './rule.ts';

export function isSome<Item>(items: Item[]): items is Some<Item> {
  return items.length > 0;
}

/**
 * Clues to one cause, and how to word it. The runner calls `describe` once for the clues that do harm and once for
 * those that do none, if there are any.
 */
export function caseOf<Kind extends Clue>(
  clues: readonly Kind[],
  describe: (clues: Some<Kind>) => Description,
): Case[] {
  return clues.length > 0 ? [{ clues, describe }] : [];
}

/** A cause whose only clues are failing probes. */
export function caseOfProbes(probes: readonly Probe[], describe: (probes: Some<Probe>) => Description): Case[] {
  const clues = probes.map((probe) => ({ probe, explains: [probe] }));
  return caseOf(clues, ([first, ...others]) => describe([first.probe, ...others.map(({ probe }) => probe)]));
}

/** Marks the clues whose harm shows in another way than failing probes. */
export function shownWhere<Kind extends Clue>(clues: readonly Kind[], isShown: (clue: Kind) => boolean): Kind[] {
  return clues.map((clue) => (isShown(clue) ? { ...clue, effect: 'shown' } : clue));
}

export function namesOf(clues: readonly { node?: string }[]): string[] {
  return distinct(clues.map(({ node }) => node));
}

/** Their nodes, for a sentence. */
export function whereOf(clues: readonly { node?: string }[]): string {
  return listOf(namesOf(clues));
}

/** Their sentences, each once. */
export function evidenceOf(clues: readonly Clue[]): Evidence[] {
  return [...new Map(clues.flatMap(({ node, text }) => (text ? [[text, { node, text }] as const] : []))).values()];
}

export function failuresOf(clues: readonly Clue[]): Probe[] {
  return distinct(clues.flatMap(({ explains }) => explains));
}

const byEnd = memoize((probes: readonly Probe[]) => {
  const ends = probes.flatMap((probe) => distinct([probe.from, probe.to]).map((node) => ({ node, probe })));
  const groups = groupBy(ends, ({ node }) => node);
  return new Map([...groups].map(([node, own]) => [node, own.map(({ probe }) => probe)]));
});

/** Those of the probes that start or end at a node. */
export function touching(probes: readonly Probe[], node: string, kinds?: readonly ProbeKind[]): Probe[] {
  return (
    byEnd(probes)
      .get(node)
      ?.filter((probe) => !kinds || kinds.includes(probe.kind)) ?? []
  );
}

export function sentBy(probes: readonly Probe[], node: string, kinds?: readonly ProbeKind[]): Probe[] {
  return touching(probes, node, kinds).filter((probe) => probe.from === node);
}

export function crossesNodes(probe: Probe): boolean {
  return probe.to !== undefined && probe.to !== probe.from;
}

/** Whether a node's pods reach those of some other node. For a node that reports no probes, its peers' count. */
export function podsReachPeers(view: ClusterView, node: string, family: IpFamily): boolean {
  const isPodPath = (probe: Probe): boolean => probe.kind === 'pod' && probe.family === family && crossesNodes(probe);
  const own = view.probes.from(node).filter(isPodPath);
  return own.length > 0 ? own.some(({ ok }) => ok) : view.probes.passingTo(node).some(isPodPath);
}

/** Whether nothing is known to be wrong with the pod network under a probe to a service. */
export function podPathHolds(view: ClusterView, probe: Probe): boolean {
  const isBeneath = (other: Probe): boolean => probe.to === undefined || other.to === probe.to;
  return !undeniedFailuresFrom(view, probe.from).some((other) => other.kind === 'pod' && isBeneath(other));
}
