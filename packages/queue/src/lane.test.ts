import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Lane } from './lane.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] }));
afterEach(() => void vi.useRealTimers());

async function settle() {
  for (let turn = 0; turn < 100; turn++) await new Promise(setImmediate);
}

function backlog(isContended) {
  const done = [];
  const handler = { kind: 'evaluate', concurrency: 1, isUrgent: () => false, run: async (key) => void done.push(key) };
  const lane = new Lane(handler, { signal: new AbortController().signal }, { jobEnded: () => {} }, () => isContended);
  for (let key = 0; key < 30; key++) void lane.run(`quiet-${key}`);
  return { lane, done };
}

it('works a backlog off at once while it has a core to itself', async () => {
  const { done } = backlog(false);
  await settle();
  expect(done).toHaveLength(30);
});

it('paces a backlog while the cores are short, but never urgent work', async () => {
  const { lane, done } = backlog(true);
  await settle();
  const before = done.length;
  await lane.run('failing', true);
  await settle();
  expect(done.slice(before)).toEqual(['failing']);

  vi.advanceTimersByTime(250);
  await settle();
  expect(done.slice(before)).toEqual(['failing', `quiet-${before}`]);
});
