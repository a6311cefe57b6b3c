// What a count of lost tries proves.

export interface Count {
  sent: number;
  lost: number;
}

/** What a healthy network may lose of round trips: 0.2% each way. */
const BACKGROUND = 0.004;
/** Loss counts only once it is surely above this. */
const SURELY_ABOVE = 0.01;
const LEAST_LOST = 8;
/** Standard deviations. A fleet judges many thousands of paths a day, so the usual two would cry wolf. */
const SURE = 3;

export function total(counts: Iterable<Count>): Count {
  const sum = { sent: 0, lost: 0 };
  for (const { sent, lost } of counts) {
    sum.sent += sent;
    sum.lost += lost;
  }
  return sum;
}

export function shareOf({ sent, lost }: Count): number {
  return sent > 0 ? lost / sent : 0;
}

/** Wilson's interval, which holds for few losses too. */
export function boundsOf(count: Count): [low: number, high: number] {
  const { sent } = count;
  if (sent === 0) return [0, 1];
  const [share, squared] = [shareOf(count), SURE * SURE];
  const middle = share + squared / (2 * sent);
  const spread = SURE * Math.sqrt((share * (1 - share)) / sent + squared / (4 * sent * sent));
  return [(middle - spread) / (1 + squared / sent), (middle + spread) / (1 + squared / sent)];
}

export function isLossy(count: Count): boolean {
  return count.lost >= LEAST_LOST && boundsOf(count)[0] > SURELY_ABOVE;
}

/** Too much loss to call it over, though it might be too little to raise the matter. */
export function isStillLossy(count: Count): boolean {
  return count.lost >= LEAST_LOST / 2 && shareOf(count) > SURELY_ABOVE;
}

function logLikelihood({ sent, lost }: Count, rate: number): number {
  return (lost > 0 ? lost * Math.log(rate) : 0) + (sent > lost ? (sent - lost) * Math.log(1 - rate) : 0);
}

/** How much better a count's own rate explains it than the given rate does, as the logarithm of the odds. */
export function surpriseAt(count: Count, rate: number): number {
  return logLikelihood(count, shareOf(count)) - logLikelihood(count, rate);
}

/** How strongly a count speaks against a healthy network. */
export function weightOf(count: Count): number {
  return shareOf(count) > BACKGROUND ? surpriseAt(count, BACKGROUND) : 0;
}
