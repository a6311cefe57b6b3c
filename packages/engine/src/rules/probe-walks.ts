// Where failing probes die, by the nodes' own tables. Only failures are walked, and only a sample when thousands fail.
import {
  type ClusterView,
  distinct,
  groupBy,
  hurtsTraffic,
  memoize,
  memoizeLocally,
  type Probe,
} from '../view/index.ts';
import { type Drop, rememberedWalk, type WalkEnd } from '../walk/index.ts';
import { firewallWalks } from './firewall-walks.ts';
import { flowsOf } from './probe-flows.ts';
import type { Suspect } from './rule.ts';
import { crossesNodes } from './suspects.ts';

/** Enough for every path of one node in a full mesh, both ways, twice over. */
const MOST_WALKED_OF_A_KIND = 64;
const MOST_WITNESSES = 4;

export type DropFor<Reason extends Drop['reason']> = Extract<Drop, { reason: Reason }>;

export interface ProbeDrop<Reason extends Drop['reason'] = Drop['reason']> {
  probe: Probe;
  drop: DropFor<Reason>;
}

const walkerFor = memoize((view: ClusterView) =>
  memoizeLocally((probe: Probe) =>
    flowsOf(view, probe).flatMap((flow) => [...firewallWalks(view, flow), rememberedWalk(view, flow)]),
  ),
);

export function walksOf(view: ClusterView, probe: Probe): WalkEnd[] {
  return walkerFor(view)(probe);
}

const kindOf = ({ kind, family }: Probe): string => `${kind} ${family}`;

/** All of a few probes, or an even spread of many. */
export const sampleOf = memoize((probes: readonly Probe[]): Probe[] => {
  const traffic = probes.filter(hurtsTraffic);
  return [...groupBy(traffic, kindOf).values()].flatMap((group) => {
    const stride = Math.ceil(group.length / MOST_WALKED_OF_A_KIND);
    return group.filter((_, index) => index % stride === 0);
  });
});

/** A probe passes that should die in the same way, so something that the tables do not show lets traffic by. */
function isOverruled(view: ClusterView, { probe, drop }: ProbeDrop): boolean {
  const isAlike = (other: Probe): boolean =>
    other.ok && kindOf(other) === kindOf(probe) && crossesNodes(other) && crossesNodes(probe);
  const witnesses = view.probes.from(probe.from).filter(isAlike).slice(0, MOST_WITNESSES);
  const diesAlike = (other: WalkEnd): boolean => other.drop?.node === drop.node && other.drop.reason === drop.reason;
  return witnesses.some((witness) => walksOf(view, witness).some(diesAlike));
}

/** The drops for one reason among the walks of some failing probes. Each that is wanted costs more walks. */
export function dropsOf<Reason extends Drop['reason']>(
  view: ClusterView,
  probes: readonly Probe[],
  reason: Reason,
  isWanted: (found: ProbeDrop<Reason>) => boolean = () => true,
): ProbeDrop<Reason>[] {
  const hasReason = (drop: Drop | undefined): drop is DropFor<Reason> => drop?.reason === reason;
  return sampleOf(probes)
    .flatMap((probe) => walksOf(view, probe).flatMap(({ drop }) => (hasReason(drop) ? [{ probe, drop }] : [])))
    .filter((found) => isWanted(found) && !isOverruled(view, found as ProbeDrop));
}

/**
 * Extends what a sample showed to the probes that were not walked. One is explained if a culprit is at either end, or
 * else a node that `sharesFault`, which then is a culprit too.
 */
export function beyondSample(
  probes: readonly Probe[],
  found: readonly { node: string; probe: Probe }[],
  sharesFault: (node: string) => boolean,
): { node: string; probe: Probe }[] {
  const walked = new Set(sampleOf(probes));
  const kinds = new Set(found.map(({ probe }) => kindOf(probe)));
  const seen = new Set(found.map(({ node }) => node));
  const verdicts = new Map<string, boolean>();
  const shares = (node: string): boolean => {
    if (!verdicts.has(node)) verdicts.set(node, sharesFault(node));
    return verdicts.get(node) === true;
  };
  const inferred = probes
    .filter((probe) => !walked.has(probe) && kinds.has(kindOf(probe)))
    .flatMap((probe) => {
      const ends = distinct([probe.from, probe.to]);
      const node = ends.find((end) => seen.has(end)) ?? ends.find(shares);
      return node === undefined ? [] : [{ node, probe }];
    });
  return [...found, ...inferred];
}

/** Where a capture has no pod probes, a ring of pod paths stands in for them, so that its tables are still read. */
export const unmeasuredPaths = memoize((view: ClusterView): Probe[] => {
  const isMeasured = view.nodes.some((node) => node.entries('probes')?.some(({ kind }) => kind === 'pod'));
  if (!view.state.probedByHand || isMeasured || view.nodes.length < 2) return [];
  return view.nodes.map(({ name }, index) => {
    const to = view.nodes[(index + 1) % view.nodes.length]?.name;
    return { kind: 'pod', from: name, to, family: 4, ok: false };
  });
});

/**
 * Adds clues for the failing probes that were not walked, each a copy of a walked one. A node that the sample did not
 * blame is blamed only if every probe of the sample showed the fault.
 */
export function withUnwalked<Kind extends Suspect & { probe: Probe }>(
  failing: readonly Probe[],
  walked: Kind[],
): Kind[] {
  const [example] = walked;
  if (!example) return [];
  const isEverywhere = walked.length === sampleOf(failing).length;
  const unwalked = beyondSample(failing, walked, () => isEverywhere).slice(walked.length);
  return [...walked, ...unwalked.map(({ node, probe }) => ({ ...example, node, probe, text: '', explains: [probe] }))];
}
