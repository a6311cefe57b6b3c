import { type HiddenField, hiddenField } from './hidden-field.ts';
import { areIdentical } from './notes.ts';

function memoizeIn<Key extends object, Result>(results: HiddenField<Result>, compute: (key: Key) => Result) {
  return (key: Key): Result => {
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as Result;
    const result = compute(key);
    results.set(key, result);
    return result;
  };
}

/**
 * Remembers a pure function's result for as long as its argument lives. The store hands the engine the same chunk and
 * fact objects until they change, so a result cannot go stale, and needs no eviction. Call it only as a module loads.
 */
export function memoize<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  return memoizeIn(hiddenField(), compute);
}

/** As `memoize`, for a function that is made while the program runs. Its results go when it does. */
export function memoizeLocally<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  return memoizeIn(new WeakMap<object, Result>(), compute);
}

/** As `memoize`, but a result stands only while the other inputs that the caller lists stay identical. */
export function memoizeLast<Result>(): (
  key: object | undefined,
  inputs: readonly unknown[],
  compute: () => Result,
) => Result {
  const results = hiddenField<{ inputs: readonly unknown[]; result: Result }>();
  return (key, inputs, compute) => {
    const known = key && results.get(key);
    if (known && areIdentical(known.inputs, inputs)) return known.result;
    const result = compute();
    if (key) results.set(key, { inputs, result });
    return result;
  };
}
