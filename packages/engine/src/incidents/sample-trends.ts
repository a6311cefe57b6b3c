// A first release's reporter gives only the totals of its last minute and a half, and 10 lost probes of 30 may be one
// outage or steady loss. Comparing each report with the one before tells which: an outage loses its probes in one run.
import { isBroken, type Measurement } from '../loss/index.ts';
import type { ClusterView } from '../view/index.ts';

/** How long a lost probe stays in a reporter's samples. */
export const SAMPLED_MS = 95_000;
/** One relapse may be a second outage. */
const LEAST_RELAPSES = 2;
const MOST_WATCHED_PATHS = 200;

/** Of the `pod` probes from one node to another, while their samples hold a loss. */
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
  /** When it lost a probe again after an answer. */
  relapses: number[];
}

export const trendKey = ({ from, to }: { from: string; to?: string }): string => `${from}\0${to}`;

function advance(view: ClusterView, sample: Measurement, before: Trend | undefined): Trend {
  const now = view.state.at;
  const { from, to = '', sent, lost } = sample;
  const [answered, isFailing] = [sent - lost, isBroken(view, sample)];
  const trend = { from, to, answered, lost, isFailing, hasAnswered: false, answersWhileFailing: false, relapses: [] };
  if (!before) return trend;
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
