// Whether loss or latency is lastingly worse than the cluster's own past. Each hour is first reduced to one figure
// that no single node can move, and then compared with the same time of day on earlier days.
import type { ProbeKind, Samples, Tally } from '@podpath/snapshot/wire';
import type { Regression } from '../rules/rule.ts';
import { groupBy, quantile, WAITS } from '../view/index.ts';

type Measure = Regression['measure'];

/** One hour of a whole cluster. */
export interface HourSummary {
  kinds: Partial<Record<ProbeKind, Tally>>;
  /** Between pods, leaving out the worst node: the share that was lost, and the median round trip in microseconds. */
  typical: Partial<Record<Measure, number>>;
}

interface Hour extends Pick<HourSummary, 'typical'> {
  hour: number;
}

interface Point {
  hour: number;
  value: number;
}

interface Leg {
  ends: [string, string];
  tally: Tally;
}

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

const LASTING_HOURS = WAITS.lastingRegression / HOUR_MS;
/** After this long, the worse figures are the cluster's own past. */
const LONGEST_REGRESSION_MS = 7 * DAY_MS;
/** Two weeks, so that each day of the week is there twice. */
const BASELINE_MS = 14 * DAY_MS;
/** Three days of the hour itself and its two neighbours. */
const LEAST_BASELINE_HOURS = 9;
/** The busiest of days counts as usual; a single bad hour does not. */
const HIGH_QUANTILE = 0.9;
export const REGRESSION_HISTORY_MS = LONGEST_REGRESSION_MS + BASELINE_MS;

/** Worse means both: this many times the usual high, and this much above it. */
const WORSE: Record<Measure, { times: number; plus: number }> = {
  loss: { times: 2, plus: 0.005 },
  latency: { times: 1.5, plus: 500 },
};

/** A path that loses more than this was broken, which is for other rules to explain. */
const BROKEN_PATH_LOSS = 0.5;

function sum(tallies: readonly Tally[]): Tally {
  let [sent, lost, micros] = [0, 0, 0];
  for (const tally of tallies) {
    sent += tally[0];
    lost += tally[1];
    micros += tally[2] * (tally[0] - tally[1]);
  }
  return [sent, lost, sent > lost ? Math.round(micros / (sent - lost)) : 0];
}

function lossOf(legs: readonly Leg[]): number | undefined {
  const [sent, lost] = sum(legs.map(({ tally }) => tally));
  return sent > 0 ? lost / sent : undefined;
}

function latencyOf(legs: readonly Leg[]): number | undefined {
  return quantile(
    legs.map(({ tally }) => tally[2]),
    0.5,
  );
}

/** A slow node slows every path that touches it, which in a small cluster is most of them. */
function withoutWorstNode(legs: readonly Leg[], badness: (legs: readonly Leg[]) => number | undefined): Leg[] {
  const touches = groupBy(
    legs.flatMap((leg) => leg.ends.map((node) => ({ node, leg }))),
    ({ node }) => node,
  );
  const ranked = [...touches].map(([node, own]) => ({ node, score: badness(own.map(({ leg }) => leg)) ?? 0 }));
  const worst = ranked.sort((a, b) => b.score - a.score)[0]?.node;
  return legs.filter(({ ends }) => ends.every((node) => node !== worst));
}

export function summariseHour(reports: readonly { node: string; samples: Samples }[]): HourSummary {
  const byKind = groupBy(
    reports.flatMap(({ samples }) => Object.entries(samples.kinds)),
    ([kind]) => kind,
  );
  const legs = reports
    .flatMap(({ node, samples }) =>
      Object.entries(samples.peers).map(([peer, tally]): Leg => ({ ends: [node, peer], tally })),
    )
    .filter(({ ends: [from, to], tally: [sent, lost] }) => from !== to && sent > 0 && lost <= sent * BROKEN_PATH_LOSS);
  const meanLatency = (own: readonly Leg[]): number => sum(own.map(({ tally }) => tally))[2];
  return {
    kinds: Object.fromEntries([...byKind].map(([kind, all]) => [kind, sum(all.map(([, tally]) => tally))])),
    typical: { loss: lossOf(withoutWorstNode(legs, lossOf)), latency: latencyOf(withoutWorstNode(legs, meanLatency)) },
  };
}

/** The values before `start` that were taken within an hour of the point's time of day. */
function baselineFor({ hour }: Point, start: number, points: readonly Point[]): number[] {
  const isSameTimeOfDay = (other: number): boolean => (hour - other + HOUR_MS) % DAY_MS <= 2 * HOUR_MS;
  return points
    .filter((other) => other.hour < start && other.hour >= start - BASELINE_MS && isSameTimeOfDay(other.hour))
    .map(({ value }) => value);
}

function regressionIn(measure: Measure, points: readonly Point[]): Regression | undefined {
  const last = points.at(-1);
  if (!last) return undefined;
  const { times, plus } = WORSE[measure];
  const isWorse = (point: Point, start: number): boolean => {
    const baseline = baselineFor(point, start, points);
    const high = quantile(baseline, HIGH_QUANTILE) ?? 0;
    return baseline.length >= LEAST_BASELINE_HOURS && point.value >= Math.max(high * times, high + plus);
  };
  const recent = points.filter(({ hour }) => hour > last.hour - LONGEST_REGRESSION_MS);
  const first = recent
    .slice(0, 1 - LASTING_HOURS)
    .find(({ hour: start }, index) => recent.slice(index).every((point) => isWorse(point, start)));
  if (!first) return undefined;
  const usual = quantile(baselineFor(last, first.hour, points), 0.5) ?? 0;
  return { measure, usual, current: last.value, since: new Date(first.hour).toISOString() };
}

/** `hours` are oldest first. */
export function findRegressions(hours: readonly Hour[]): Regression[] {
  return (['loss', 'latency'] as const).flatMap((measure) => {
    const points = hours.flatMap(({ hour, typical: { [measure]: value } }) =>
      value === undefined ? [] : { hour, value },
    );
    return regressionIn(measure, points) ?? [];
  });
}
