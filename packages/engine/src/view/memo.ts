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
