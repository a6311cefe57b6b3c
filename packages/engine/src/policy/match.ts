/** Why a test has no answer, as a clause: `the labels of namespace shop were not collected`. */
export interface Doubt {
  doubt: string;
}

export type Match = boolean | Doubt;

export function not(match: Match): Match {
  return typeof match === 'boolean' ? !match : match;
}

export function both(a: Match, b: Match): Match {
  if (a === false || b === false) return false;
  return a === true ? b : a;
}

export function either(a: Match, b: Match): Match {
  return not(both(not(a), not(b)));
}

export function every<Item>(items: readonly Item[], test: (item: Item) => Match): Match {
  let result: Match = true;
  for (const item of items) {
    result = both(result, test(item));
    if (result === false) break;
  }
  return result;
}

export function some<Item>(items: readonly Item[], test: (item: Item) => Match): Match {
  let result: Match = false;
  for (const item of items) {
    result = either(result, test(item));
    if (result === true) break;
  }
  return result;
}
