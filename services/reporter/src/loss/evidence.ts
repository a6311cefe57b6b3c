// Wald's sequential test between a clean path and a lossy one, and a test for the moment at which a rate changed.
import { sum } from '../support/statistics.ts';
import { SECOND } from '../support/time.ts';

export interface Tally {
  sent: number;
  lost: number;
}

export interface TimedTally extends Tally {
  at: number;
}

/** Shares of round trips: 0.2% of packets each way, and a rate safely below the lowest that is worth a warning. */
const CLEAN_RATE = 0.004;
const LOSSY_RATE = 0.015;

/** Thresholds of `evidenceOf`. A clean path reaches `LOSSY` once in 8,000 tests, and `CLEAN` takes 200 answers. */
const LOSSY = 9;
export const SUSPECT = 3;
export const CLEAN = -2.2;

/** One bad moment is not a lossy path: the earlier and the later half of the tries must each show loss. */
const SHORTEST_LOSS_MS = 5 * SECOND;
const EVIDENCE_IN_EACH_HALF = 2.5;
/** Twice the log-likelihood that a change must gain. Chance gives that about once in 10,000 looks. */
const CHANGE = 20;

export function total(tallies: readonly Tally[]): Tally {
  return { sent: sum(tallies, ({ sent }) => sent), lost: sum(tallies, ({ lost }) => lost) };
}

export function rateOf({ sent, lost }: Tally): number {
  return sent > 0 ? lost / sent : 0;
}

/** The log of how much likelier these counts are on a lossy path than on a clean one. */
export function evidenceOf({ sent, lost }: Tally): number {
  return lost * Math.log(LOSSY_RATE / CLEAN_RATE) + (sent - lost) * Math.log((1 - LOSSY_RATE) / (1 - CLEAN_RATE));
}

/** The tallies are in the order of time. */
export function showsLastingLoss(tallies: readonly TimedTally[]): boolean {
  const [first, last] = [tallies[0]?.at ?? 0, tallies.at(-1)?.at ?? 0];
  if (last - first < SHORTEST_LOSS_MS || evidenceOf(total(tallies)) < LOSSY) return false;
  // The middle is left out, so that one bad moment cannot lie in both halves.
  const [middle, margin] = [(first + last) / 2, SHORTEST_LOSS_MS / 5];
  const halves = [tallies.filter(({ at }) => at < middle - margin), tallies.filter(({ at }) => at > middle + margin)];
  return halves.every((half) => evidenceOf(total(half)) >= EVIDENCE_IN_EACH_HALF);
}

function logLikelihood({ sent, lost }: Tally): number {
  const term = (count: number): number => (count > 0 ? count * Math.log(count / sent) : 0);
  return term(lost) + term(sent - lost);
}

/** The G statistic: how much better two rates explain these two counts than one does. */
export function contrast(a: Tally, b: Tally): number {
  return 2 * (logLikelihood(a) + logLikelihood(b) - logLikelihood(total([a, b])));
}

/** The tallies since the rate last changed, or all of them. */
export function sinceLastChange<Item extends Tally>(tallies: readonly Item[]): Item[] {
  const all = total(tallies);
  const before = { sent: 0, lost: 0 };
  let best = { index: 0, gain: CHANGE };
  // The last two are never judged alone, since one bad train is no new rate.
  for (const [index, tally] of tallies.slice(0, -2).entries()) {
    const gain = contrast(before, { sent: all.sent - before.sent, lost: all.lost - before.lost });
    if (gain > best.gain) best = { index, gain };
    before.sent += tally.sent;
    before.lost += tally.lost;
  }
  return tallies.slice(best.index);
}
