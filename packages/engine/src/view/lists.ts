export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The distinct values that are present, in their first order. */
export function distinct<Item>(items: Iterable<Item | undefined>): Item[] {
  return [...new Set(items)].filter((item) => item !== undefined);
}

/** By code unit, so that the order is the same under every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** `a`, `a and b`, or `a, b, c and 7 more`: a sentence stays short however large the cluster. */
export function listOf(items: readonly string[], most = 3): string {
  if (items.length > most + 1) return `${items.slice(0, most).join(', ')} and ${items.length - most} more`;
  return items.length > 1 ? `${items.slice(0, -1).join(', ')} and ${items.at(-1)}` : (items[0] ?? '');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The value that occurs most often; of several, the first in sort order. */
export function commonest<Item extends string | number>(items: Iterable<Item | undefined>): Item | undefined {
  const groups = [...groupBy(items, (item) => item)].filter(([item]) => item !== undefined);
  groups.sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || compareText(String(a), String(b)));
  return groups[0]?.[0];
}

/** For a name such as `the AWS VPC CNI` at the start of a sentence. */
export function startingSentence(name: string): string {
  return name.replace(/^the /, 'The ');
}

export function quantile(values: readonly number[], share: number): number | undefined {
  return values.toSorted((a, b) => a - b)[Math.floor(share * values.length)];
}
