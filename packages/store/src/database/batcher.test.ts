import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Batcher } from './batcher.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

it('sends the first at once and those that follow together, each getting its own result', async () => {
  const run = vi.fn(async (items) => items.map((item) => item * 10));
  const batcher = new Batcher(5, run);
  const results = Promise.all([1, 2, 3].map((item) => batcher.add(item)));
  expect(run.mock.calls).toEqual([[[1]]]);
  await vi.advanceTimersByTimeAsync(5);
  expect(await results).toEqual([10, 20, 30]);
  expect(run.mock.calls).toEqual([[[1]], [[2, 3]]]);
});

it('fails all of a failed batch, and is not held up by one that hangs', async () => {
  const batcher = new Batcher(5, ([first]) => (first === 'hangs' ? new Promise(() => {}) : Promise.reject('down')));
  void batcher.add('hangs');
  const results = Promise.allSettled([batcher.add('a'), batcher.add('b')]);
  await vi.advanceTimersByTimeAsync(5);
  expect(await results).toEqual(Array(2).fill({ status: 'rejected', reason: 'down' }));
});

it('keeps a batch to 32, and gathers for longer after a large one', async () => {
  const run = vi.fn(async (items) => items);
  const batcher = new Batcher(5, run);
  const sizes = () => run.mock.calls.map(([items]) => items.length);
  for (let item = 0; item < 40; item++) void batcher.add(item);
  await vi.advanceTimersByTimeAsync(20);
  expect(sizes()).toEqual([1, 32]);
  await vi.advanceTimersByTimeAsync(5);
  expect(sizes()).toEqual([1, 32, 7]);
});
