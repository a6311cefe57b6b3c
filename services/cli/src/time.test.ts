import { afterEach, expect, it, vi } from 'vitest';
import { parseDuration, parseTime } from './time.ts';

afterEach(() => vi.useRealTimers());

it('adds up the parts of a duration', () => {
  expect(parseDuration('1h30m')).toBe(5_400_000);
  expect(() => parseDuration('90')).toThrow('90s');
});

it.each([
  ['2030-01-01T14:00:00+02:00', '2030-01-01T12:00:00.000Z'],
  ['2030-01-01 09:30Z', '2030-01-01T09:30:00.000Z'],
  ['2h', '2030-01-01T10:00:00.000Z'],
  ['2h ago', '2030-01-01T10:00:00.000Z'],
  ['now', '2030-01-01T12:00:00.000Z'],
])('reads the time %s', (text, time) => {
  vi.setSystemTime('2030-01-01T12:00:00Z');
  expect(parseTime(text)).toBe(time);
});

it.each(['2030-01-01T14:00:00', '2030-02-30T00:00:00Z', '01/02/2030', 'yesterday'])('refuses the time %s', (text) => {
  expect(() => parseTime(text)).toThrow('with its zone');
});
