/** `random` is left to chance by design, as in load balancing. `unknown` is beyond what the facts show. */
export type Truth = boolean | 'random' | 'unknown';

export function not(truth: Truth): Truth {
  return typeof truth === 'boolean' ? !truth : truth;
}

export function every<Item>(items: readonly Item[], test: (item: Item, index: number) => Truth): Truth {
  let result: Truth = true;
  for (const [index, item] of items.entries()) {
    const truth = test(item, index);
    if (truth === false) return false;
    if (truth !== true && result !== 'unknown') result = truth;
  }
  return result;
}

export function some<Item>(items: readonly Item[], test: (item: Item) => Truth): Truth {
  return not(every(items, (item) => not(test(item))));
}

export function all(...truths: Truth[]): Truth {
  return every(truths, (truth) => truth);
}
