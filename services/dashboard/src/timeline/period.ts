export const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** How long each range is, and how far apart its axis' marks are. */
export const RANGES = {
  '1h': { ms: HOUR_MS, stepHours: 1 / 6 },
  '24h': { ms: DAY_MS, stepHours: 4 },
  '7d': { ms: 7 * DAY_MS, stepHours: 24 },
  '30d': { ms: 30 * DAY_MS, stepHours: 120 },
};
export type Range = keyof typeof RANGES;

export interface Period {
  from: number;
  to: number;
  ticks: number[];
  label(time: number): string;
}

export function periodOf(range: Range, now: number): Period {
  const { ms, stepHours } = RANGES[range];
  const from = now - ms;
  const step = Math.round(stepHours * HOUR_MS);
  const midnight = new Date(from).setHours(0, 0, 0, 0);
  const ticks: number[] = [];
  for (let tick = midnight; tick <= now; tick += step) if (tick >= from) ticks.push(tick);
  const format = new Intl.DateTimeFormat(
    undefined,
    step < DAY_MS ? { timeStyle: 'short', hourCycle: 'h23' } : { month: 'short', day: 'numeric' },
  );
  return { from, to: now, ticks, label: format.format };
}

/** Where a time falls in the period, in percent. */
export function placeOf(time: number, { from, to }: Period): number {
  return (100 * (Math.min(Math.max(time, from), to) - from)) / (to - from);
}

/** The start of its hour, so that what is asked of the service does not change with every tick of the clock. */
export function askedFrom({ from }: Period): string {
  return new Date(from - (from % HOUR_MS)).toISOString();
}
