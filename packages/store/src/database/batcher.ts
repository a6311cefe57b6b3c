/** Beyond this many, sharing saves little more. */
const MOST_PER_BATCH = 32;

/** The more callers shared the last batch, the longer the next may gather, up to this many gaps. */
const MOST_GAPS = 5;

/** For what the API reads of each cluster every few seconds. Reports wait for it, so it gathers only briefly. */
export const LOOKUP_GAP_MS = 10;

interface Waiting<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Lets callers who come at nearly the same time share one statement and one commit. A lone caller never waits, and no
 * batch waits for the one before it to end.
 */
export class Batcher<Item, Result> {
  readonly #gapMs: number;
  readonly #run: (items: Item[]) => Promise<Result[]>;
  readonly #waiting: Waiting<Item, Result>[] = [];
  #sentAt = Number.NEGATIVE_INFINITY;
  #gaps = 1;
  #timer?: NodeJS.Timeout;

  /** `run` returns a result for each item, in order. */
  constructor(gapMs: number, run: (items: Item[]) => Promise<Result[]>) {
    this.#gapMs = gapMs;
    this.#run = run;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      const count = this.#waiting.push({ item, resolve, reject });
      const waitMs = this.#sentAt + this.#gaps * this.#gapMs - performance.now();
      if (waitMs <= 0 || count === MOST_PER_BATCH) void this.#send();
      else this.#timer ??= setTimeout(() => this.#send(), waitMs);
    });
  }

  async #send(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#sentAt = performance.now();
    const batch = this.#waiting.splice(0);
    this.#gaps = Math.min(batch.length, MOST_GAPS);
    try {
      const results = await this.#run(batch.map(({ item }) => item));
      for (const [index, result] of results.entries()) batch[index]?.resolve(result);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }
}
