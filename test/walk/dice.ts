import fc from 'fast-check';

/** Random choices from the suite's seed. */
export class Dice {
  readonly #numbers = fc.sample(fc.infiniteStream(fc.noBias(fc.nat())), 1)[0];

  below(limit: number): number {
    return this.#numbers.next().value % limit;
  }

  chance(probability: number): boolean {
    return this.below(1000) < probability * 1000;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  /** Calls one of the functions. */
  oneOf<Item>(...makers: (() => Item)[]): Item {
    return this.pick(makers)();
  }

  upTo<Item>(most: number, make: () => Item): Item[] {
    return Array.from({ length: this.below(most + 1) }, make);
  }

  maybe(probability: number, text: string): string {
    return this.chance(probability) ? text : '';
  }
}
