// A first release's reporter gives only the totals of its last minute and a half, and 10 lost probes of 30 may be one
// outage or steady loss. Comparing each report with the one before tells which: an outage loses its probes in one run.
import { isBroken, type Measurement } from '../loss/index.ts';
import type { ClusterView } from '../view/index.ts';

/** How long a lost probe stays in a reporter's samples. */
export const SAMPLED_MS = 95_000;
/** A relapse is a lost probe after an answer. One may just be a second outage, so it takes two to show loss. */
const LEAST_RELAPSES = 2;
const MOST_WATCHED_PATHS = 200;

/** How the `pod` probes from one node to another have fared. It is kept while their samples hold a loss. */
export interface Trend {
  from: string;
  to: string;
  answered: number;
  lost: number;
  isFailing: boolean;
  /** An answer has come since the last loss. */
  hasAnswered: boolean;
  /** Answers have come while the reporter calls the path failing. */
  answersWhileFailing: boolean;
  /** The times of its latest relapses. */
  relapses: number[];
}

export const trendKey = ({ from, to }: { from: string; to?: string }): string => `${from}\0${to}`;

function advance(view: ClusterView, sample: Measurement, before: Trend | undefined): Trend {
  const now = view.state.at;
  const { from, to = '', sent, lost } = sample;
  const [answered, isFailing] = [sent - lost, isBroken(view, sample)];
  const trend = { from, to, answered, lost, isFailing, hasAnswered: false, answersWhileFailing: false, relapses: [] };
  if (!before) return trend;
  // Samples add up both IP families. While only one family fails, the other's answers say nothing of it.
  const isHalfBroken = isFailing && view.probes.between(from, to).some(({ kind, ok }) => kind === 'pod' && ok);
  if (isHalfBroken) return { ...trend, relapses: before.relapses.filter((at) => at > now - SAMPLED_MS) };
  const [hasLost, hasAnswered] = [lost > before.lost, answered > before.answered];
  const isRelapse = hasLost && before.hasAnswered;
  const relapses = [...before.relapses, ...(isRelapse ? [now] : [])].filter((at) => at > now - SAMPLED_MS);
  return {
    ...trend,
    hasAnswered: !isRelapse && (hasAnswered || before.hasAnswered),
    answersWhileFailing: isFailing && before.isFailing && (hasAnswered || before.answersWhileFailing),
    relapses: relapses.slice(-LEAST_RELAPSES),
  };
}

/** The samples of `dns-direct` mix all servers, so only `pod` is followed. */
export function followTrends(
  view: ClusterView,
  samples: readonly Measurement[],
  earlier: readonly Trend[] = [],
): Trend[] {
  const before = new Map(earlier.map((trend) => [trendKey(trend), trend]));
  return samples
    .filter(({ kind, sent, lost }) => kind === 'pod' && lost > 0 && lost < sent)
    .sort((a, b) => b.lost - a.lost)
    .slice(0, MOST_WATCHED_PATHS)
    .map((sample) => advance(view, sample, before.get(trendKey(sample))));
}

/** Its losses are scattered among answers, so they are not what an outage has left in the samples. */
export function isScattered({ answersWhileFailing, relapses }: Trend): boolean {
  return answersWhileFailing || relapses.length >= LEAST_RELAPSES;
}
