import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Inquiry } from './inquiry.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

it.each([
  ['its end', (inquiry: Inquiry) => inquiry.end()],
  ['8 s', () => vi.advanceTimersByTime(1000)],
])('holds a report back until %s', async (_, release) => {
  const inquiry = new Inquiry();
  await inquiry.untilOver();
  inquiry.begin();
  const report = vi.fn();
  const held = inquiry.untilOver().then(report);
  await vi.advanceTimersByTimeAsync(7000);
  expect(report).not.toHaveBeenCalled();
  release(inquiry);
  await held;
  expect(report).toHaveBeenCalled();
});
