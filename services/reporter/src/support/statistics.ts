/** The value below which this share of the values lie. Undefined if there are none. */
export function quantile(values: readonly number[], share: number): number | undefined {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
}

/** Of round trips. A busy CPU delays some answers, and a slow network delays them all. */
export function lowerQuartile(values: readonly number[]): number | undefined {
  return quantile(values, 0.25);
}

export function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}
