import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { giveWay, withRightOfWay } from './right-of-way.ts';

// The clock stands still and the longest pause never ends, so no result depends on the machine's speed.
const patiently = async (ms) => ms > 1 && new Promise(() => {});

// So late that whatever other files have left running is old.
const NOW = 1e12;

beforeEach(() => void vi.spyOn(performance, 'now').mockReturnValue(NOW));
afterEach(() => vi.restoreAllMocks());

function begin(owner) {
  const work = {};
  work.result = withRightOfWay(owner, () => new Promise((resolve, reject) => Object.assign(work, { resolve, reject })));
  return work;
}

const hasEnded = (pause) => Promise.race([pause.then(() => true), new Promise((end) => setImmediate(end, false))]);

it('pauses for the work that is under way, and not for what begins later', async () => {
  const first = begin('small');
  const pause = giveWay('large', patiently);
  expect(await hasEnded(pause)).toBe(false);
  const later = begin('small');
  first.resolve('stored');
  expect(await first.result).toBe('stored');
  expect(await hasEnded(pause)).toBe(true);
  later.resolve();
});

it("goes on after other work has failed, and leaves the error to that work's caller", async () => {
  const work = begin('small');
  const pause = giveWay('large', patiently);
  work.reject(new Error('refused'));
  await expect(work.result).rejects.toThrow('refused');
  expect(await hasEnded(pause)).toBe(true);
});

it('waits neither for itself nor for other long work', async () => {
  begin('large');
  expect(await hasEnded(giveWay('large', patiently))).toBe(true);
  begin('also large');
  expect(await hasEnded(giveWay('also large', patiently))).toBe(true);
});

it('waits for work that hangs only a step at a time, and only for its first second', async () => {
  begin('slow receiver');
  expect(await hasEnded(giveWay('large', async () => {}))).toBe(true);
  vi.mocked(performance.now).mockReturnValue(NOW + 1001);
  expect(await hasEnded(giveWay('large', patiently))).toBe(true);
});
