// Whether changed nodes lose more, or answer more slowly, than they did and than the nodes that have not changed.
// Loss that is new opens an incident, which blame judges. This covers what no new incident would show: loss that has
// grown, and a new machine that is slow, which has no past of its own.
import type { ClusterState } from '@podpath/snapshot/wire';
import { boundsOf, type Count, isLossy, isStarved, measurementsIn, shareOf, total } from '../loss/index.ts';
import { milliseconds, percent } from '../rules/partial/figures.ts';
import { ClusterView, changedAt, type NodeView, quantile, WAITS } from '../view/index.ts';

/** Slower means both: this many times as long, and this much longer. A reporter judges its paths alike. */
const SLOWER = { times: 2, plusMicros: 20_000 };
const MORE_LOSS_TIMES = 1.5;
/** A sound network may lose one or two of a survey's datagrams. */
const LEAST_DOUBTFUL_LOSS = 3;
/** Without a survey, the usual probes take this long to meet a loss of a few per cent, and to measure it. */
const ENOUGH_PROBES_MS = 45_000;

/** Whether a node has been probed enough, since a time, for loss to have shown. Older reporters count nothing. */
export function hasEnoughProbes(node: NodeView, after: number): boolean {
  if (!node.has('counts')) return true;
  const since = Math.max(after, changedAt(node.facts.host), changedAt(node.facts.probe));
  const [survey] = node.entries('survey') ?? [];
  const isSurveyed = survey !== undefined && survey.sent > 0 && changedAt(node.facts.survey) >= since;
  if (isSurveyed && survey.lost < LEAST_DOUBTFUL_LOSS) return true;
  return !isStarved(node) && (node.source?.lastSeenAt ?? 0) >= since + ENOUGH_PROBES_MS;
}

function lossAt(view: ClusterView, name: string): Count {
  const own = measurementsIn(view).filter(({ kind, from, isSampled }) => kind === 'pod' && from === name && !isSampled);
  return total(own);
}

function surveyedTime(node: NodeView | undefined): number | undefined {
  return isStarved(node) ? undefined : node?.entries('survey')?.[0]?.rttMicros;
}

/** Whether `worseThanBefore` could find anything, so that the earlier state is worth loading. */
export function mayBeWorse(state: ClusterState): boolean {
  const view = new ClusterView(state);
  return view.nodes.some((node) => node.entries('counts')?.length || (surveyedTime(node) ?? 0) > SLOWER.plusMicros);
}

function moreLoss(view: ClusterView, before: ClusterView, name: string): string | undefined {
  const [now, then] = [lossAt(view, name), lossAt(before, name)];
  const hasGrown = shareOf(now) >= shareOf(then) * MORE_LOSS_TIMES && boundsOf(now)[0] > boundsOf(then)[1];
  return isLossy(then) && hasGrown
    ? `${name} loses ${percent(now)} of its round trips, and lost ${percent(then)} before.`
    : undefined;
}

function moreDelay(view: ClusterView, before: ClusterView, node: NodeView): string | undefined {
  const [now, surveyedAt] = [surveyedTime(node), changedAt(node.facts.survey)];
  // A survey is taken once, so an old one may show what has been mended since.
  if (now === undefined || surveyedAt < Math.max(before.state.at, view.state.at - WAITS.faultAfterChange))
    return undefined;
  const neighbours = before.nodes.filter(({ zone }) => zone !== undefined && zone === node.zone);
  const [own, theirs] = [
    surveyedTime(before.node(node.name)),
    neighbours.flatMap((other) => surveyedTime(other) ?? []),
  ];
  const usual = own ?? quantile(theirs, 0.5) ?? Number.POSITIVE_INFINITY;
  if (now < Math.max(usual * SLOWER.times, usual + SLOWER.plusMicros)) return undefined;
  const whose = own === undefined ? "Its zone's nodes took" : 'It took';
  return `A round trip from ${node.name} takes ${milliseconds(now)}. ${whose} ${milliseconds(usual)} before.`;
}

/** A sentence on the first of these nodes that is worse than in `earlier`. */
export function worseThanBefore(
  view: ClusterView,
  earlier: ClusterState,
  nodes: readonly NodeView[],
): string | undefined {
  const before = new ClusterView(earlier);
  for (const node of nodes) {
    const hasCounts = Boolean(node.entries('counts')?.length);
    const sentence = (hasCounts ? moreLoss(view, before, node.name) : undefined) ?? moreDelay(view, before, node);
    if (sentence) return sentence;
  }
  return undefined;
}
