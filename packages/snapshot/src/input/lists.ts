/** A fact's entries, or none if it was not collected. */
export function listOf<Entry>(fact: Entry[] | { notCollected: string } | undefined): Entry[] {
  return Array.isArray(fact) ? fact : [];
}

/** The one value among the items. Undefined if there is none, or they differ. */
export function onlyOne<Item>(items: Iterable<Item> | undefined): Item | undefined {
  const values = [...new Set(items)];
  return values.length === 1 ? values[0] : undefined;
}

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(item);
  }
  return groups;
}
