import { areIdentical } from './notes.ts';

/**
 * Remembers a pure function's result for as long as its argument lives. The store hands the engine the same chunk and
 * fact objects until they change, so a result cannot go stale, and needs no eviction.
 */
export function memoize<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as Result;
    const result = compute(key);
    results.set(key, result);
    return result;
  };
}

/** Remembers one result for each object, for as long as the other inputs that the caller lists stay identical. */
export function memoizeLast<Result>(): (
  key: object | undefined,
  inputs: readonly unknown[],
  compute: () => Result,
) => Result {
  const results = new WeakMap<object, { inputs: readonly unknown[]; result: Result }>();
  return (key, inputs, compute) => {
    const known = key && results.get(key);
    if (known && areIdentical(known.inputs, inputs)) return known.result;
    const result = compute();
    if (key) results.set(key, { inputs, result });
    return result;
  };
}
