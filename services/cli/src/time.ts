import { InvalidArgumentError } from 'commander';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d+[smhd])+$/;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/i;

/** `90s`, `10m` or `1h30m`, in milliseconds. */
export function parseDuration(text: string): number {
  if (!DURATION.test(text)) throw new InvalidArgumentError('Give a duration such as 90s, 10m or 1h30m.');
  const parts = [...text.matchAll(/(\d+)([smhd])/g)];
  return parts.reduce((total, [, count, unit = '']) => total + Number(count) * (UNIT_MS[unit] ?? 0), 0);
}

/** An RFC 3339 time, `now`, or a duration before now. A time without a zone is refused, since it is ambiguous. */
export function parseTime(text: string): string {
  const age = text.replace(/^-| ago$/, '');
  if (text === 'now') return new Date().toISOString();
  if (DURATION.test(age)) return new Date(Date.now() - parseDuration(age)).toISOString();
  const day = RFC_3339.exec(text)?.[1];
  // Date takes 30 February for 2 March.
  if (day && !Number.isNaN(Date.parse(text)) && new Date(day).toISOString().startsWith(day)) {
    return new Date(text).toISOString();
  }
  throw new InvalidArgumentError('Give a time with its zone, such as 2026-03-01T14:00:00Z, or an age such as 2h.');
}
