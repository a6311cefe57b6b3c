import { expect, it, vi } from 'vitest';
import { diagnose } from '../index.ts';
import { someOf } from '../testing/effort.ts';
import { CAPTURE_NAMES, capture } from '../testing/index.ts';
import { hiddenField } from './hidden-field.ts';
import { memoize } from './memo.ts';

vi.mock('./hidden-field.ts', { spy: true });

it('remembers a result for each object, and leaves no visible trace on it', () => {
  const compute = vi.fn(() => undefined);
  const remembered = memoize(compute);
  const [fact, list] = [{ chunks: [] }, [1]];
  for (const key of [fact, list, fact, list, { ...fact }]) remembered(key);
  expect(compute).toHaveBeenCalledTimes(3);
  expect([Reflect.ownKeys(fact), Reflect.ownKeys(list)]).toEqual([['chunks'], ['0', 'length']]);
  expect(memoize((key) => key.length)(Object.freeze([1, 2]))).toBe(2);
});

// Each field would stay on the facts for as long as they do, so one for each evaluation would be a leak.
it.each(someOf(CAPTURE_NAMES))('makes no new field to diagnose %s', (name) => {
  const state = capture(name).state();
  hiddenField.mockClear();
  diagnose(state);
  expect(hiddenField).not.toHaveBeenCalled();
});
