export const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

export const RANGES = { '1h': HOUR_MS, '24h': DAY_MS, '7d': 7 * DAY_MS, '30d': 30 * DAY_MS };
export type Range = keyof typeof RANGES;

export interface Period {
  from: number;
  to: number;
  ticks: number[];
  label(time: number): string;
}

/** How far apart the marks of the axis may be. */
const STEPS_MS = [1 / 6, 1 / 2, 1, 4, 12, 24, 120, 720].map((hours) => Math.round(hours * HOUR_MS));
const MOST_TICKS = 7;

export function periodOf(from: number, to: number): Period {
  const step = STEPS_MS.find((ms) => (to - from) / ms <= MOST_TICKS) ?? (to - from) / MOST_TICKS;
  const midnight = new Date(from).setHours(0, 0, 0, 0);
  const ticks: number[] = [];
  for (let tick = midnight; tick <= to; tick += step) if (tick >= from) ticks.push(tick);
  const format = new Intl.DateTimeFormat(
    undefined,
    step < DAY_MS ? { timeStyle: 'short', hourCycle: 'h23' } : { month: 'short', day: 'numeric' },
  );
  return { from, to, ticks, label: format.format };
}

/** Where a time falls in the period, in percent. */
export function placeOf(time: number, { from, to }: Period): number {
  return (100 * (Math.min(Math.max(time, from), to) - from)) / (to - from);
}

/** The start of its hour, so that what is asked of the service does not change with every tick of the clock. */
export function askedFrom({ from }: Period): string {
  return new Date(from - (from % HOUR_MS)).toISOString();
}
