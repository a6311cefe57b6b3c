import { expect, it } from 'vitest';
import { afterAttempt } from './retries.ts';

const DAY = 86_400_000;
const now = Date.parse('2026-01-10T00:00:00Z');
const ago = (ms) => now - ms;
const verdict = (outcome, attempt, random = 0.99) =>
  afterAttempt({ outcome, number: 1, queuedAt: now, channelFailingSince: null, ...attempt }, now, random);
const delay = (...args) => verdict(...args).at - now;
const retry = { result: 'retry', error: 'HTTP 503' };

it('retries within seconds at first, then backs off with jitter, up to ten minutes', () => {
  expect(delay(retry)).toBeLessThanOrEqual(2_000);
  expect(delay(retry, { number: 3 })).toBeGreaterThan(delay(retry, { number: 2 }));
  expect(delay(retry, {}, 0)).toBeLessThan(delay(retry, {}, 0.9));
  expect(delay(retry, { number: 2_000, queuedAt: ago(DAY) }, 1)).toBe(600_000);
});

it('waits as long as Retry-After says, up to an hour, and pauses the channel', () => {
  expect(verdict({ ...retry, retryAfterMs: 30_000 })).toEqual({ next: 'retry', at: ago(-30_000), pauseChannel: true });
  expect(delay({ ...retry, retryAfterMs: Number.POSITIVE_INFINITY })).toBe(3_600_000);
});

it('fails a refused message alone, and disables a destination that is gone', () => {
  expect(verdict({ result: 'refused' })).toEqual({ next: 'fail' });
  expect(verdict({ result: 'gone', error: 'no_service' })).toEqual({ next: 'disable', reason: 'no_service' });
});

it('gives up after three days: on the channel if nothing else arrived, else on the message', () => {
  const old = { number: 400, queuedAt: ago(3 * DAY) };
  expect(verdict(retry, { ...old, channelFailingSince: ago(3 * DAY) }).next).toBe('disable');
  expect(verdict(retry, { ...old, channelFailingSince: ago(60_000) }).next).toBe('fail');
  expect(verdict(retry, { ...old, number: 1 }).next).toBe('retry');
});
