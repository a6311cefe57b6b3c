import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Lane } from './lane.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] }));
afterEach(() => void vi.useRealTimers());

async function settle() {
  for (let turn = 0; turn < 100; turn++) await new Promise(setImmediate);
}

function backlog(slowdown) {
  const done = [];
  const handler = { kind: 'evaluate', concurrency: 1, isUrgent: () => false, run: async (key) => void done.push(key) };
  const lane = new Lane(handler, { signal: new AbortController().signal }, { jobEnded: () => {} }, () => slowdown);
  for (let key = 0; key < 30; key++) void lane.run(`quiet-${key}`);
  return { lane, done };
}

it('works a backlog off at once while it has a core to itself', async () => {
  const { done } = backlog(1.2);
  await settle();
  expect(done).toHaveLength(30);
});

it.each([
  [2, 250],
  [4, 750],
  [50, 1000],
])('paces a backlog when it is slowed %i times, but never urgent work', async (slowdown, pauseMs) => {
  const { lane, done } = backlog(slowdown);
  await settle();
  const before = done.length;
  expect([lane.busy, lane.expecting]).toEqual([false, true]);
  await lane.run('failing', true);
  vi.advanceTimersByTime(pauseMs - 1);
  await settle();
  expect(done.slice(before)).toEqual(['failing']);

  vi.advanceTimersByTime(1);
  await settle();
  expect(done.slice(before)).toEqual(['failing', `quiet-${before}`]);
});
