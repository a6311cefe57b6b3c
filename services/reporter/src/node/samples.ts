import type { RecentSamples, Rollup, Samples, Tally, Totals } from '@podpath/snapshot/wire';
import type { Outcome, Target } from '../probing/target.ts';
import { HOUR, SECOND } from '../support/time.ts';

/** Two to three of these make "the last minute or so". */
const SLICE_MS = 30 * SECOND;
const SLICES_KEPT = 3;
const HOURS_KEPT = 24;

/** Like a `Tally`, but with the total of the round trips, so that sums can be added up. */
type Sum = [sent: number, lost: number, totalRttMicros: number];

class Period {
  readonly start: number;
  readonly kinds = new Map<string, Sum>();
  readonly peers = new Map<string, Sum>();

  constructor(start: number) {
    this.start = start;
  }
}

function addTo(sums: Map<string, Sum>, name: string, [sent, lost, micros]: Sum): void {
  const sum = sums.get(name) ?? [0, 0, 0];
  sums.set(name, [sum[0] + sent, sum[1] + lost, sum[2] + micros]);
}

function tallies(parts: readonly Map<string, Sum>[]): Record<string, Tally> {
  const total = new Map<string, Sum>();
  for (const part of parts) for (const [name, sum] of part) addTo(total, name, sum);
  const toTally = ([sent, lost, micros]: Sum): Tally => [
    sent,
    lost,
    sent > lost ? Math.round(micros / (sent - lost)) : 0,
  ];
  return Object.fromEntries([...total].map(([name, sum]) => [name, toTally(sum)]));
}

function summarise(periods: readonly Period[]): Samples {
  return { kinds: tallies(periods.map(({ kinds }) => kinds)), peers: tallies(periods.map(({ peers }) => peers)) };
}

function periodAt(periods: Period[], now: number, length: number, kept: number): Period {
  const start = now - (now % length);
  const period = periods.find((candidate) => candidate.start === start) ?? new Period(start);
  if (!periods.includes(period) && periods.push(period) > kept) periods.shift();
  return period;
}

/** Loss and latency: of the last minute for the matrix, and of each hour for the history. */
export class SampleBook {
  readonly #node: string;
  readonly #slices: Period[] = [];
  #hours: Period[] = [];
  readonly #totals: Totals = {};

  constructor(node: string) {
    this.#node = node;
  }

  add({ kind, to }: Target, { passed, rttMicros = 0 }: Outcome, now: number): void {
    // The hop to the node's own gateway would flatter the figures of the overlay.
    if (kind === 'pod' && to === this.#node) return;
    const sum: Sum = [1, passed ? 0 : 1, rttMicros];
    const [sent, lost] = this.#totals[kind] ?? [0, 0];
    this.#totals[kind] = [sent + 1, passed ? lost : lost + 1];
    for (const period of [
      periodAt(this.#slices, now, SLICE_MS, SLICES_KEPT),
      periodAt(this.#hours, now, HOUR, HOURS_KEPT),
    ]) {
      addTo(period.kinds, kind, sum);
      if (kind === 'pod' && to !== undefined) addTo(period.peers, to, sum);
    }
  }

  recent(now: number): RecentSamples {
    const slices = this.#slices.filter(({ start }) => Math.abs(now - start) < SLICES_KEPT * SLICE_MS);
    return { ...summarise(slices), totals: { ...this.#totals } };
  }

  endedHours(now: number): Rollup[] | undefined {
    const ended = this.#hours.filter(({ start }) => start + HOUR <= now);
    if (ended.length === 0) return undefined;
    return ended.map((period) => ({ hour: new Date(period.start).toISOString(), ...summarise([period]) }));
  }

  acknowledge(rollups: readonly Rollup[]): void {
    this.#hours = this.#hours.filter(({ start }) => !rollups.some(({ hour }) => Date.parse(hour) === start));
  }
}
