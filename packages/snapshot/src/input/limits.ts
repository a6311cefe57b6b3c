import { CaptureError, MEGABYTE } from '../capture/files.ts';

export interface InputLimits {
  /** Files in all folders and archives together. */
  entries: number;
  /** All that archives unpack to, logs included. */
  unpackedBytes: number;
  /** What is held in memory to be read. */
  keptBytes: number;
  /** Commands and their outputs. */
  outputs: number;
}

export const MAX_ARCHIVE_BYTES = 512 * MEGABYTE;

export const INPUT_LIMITS: InputLimits = {
  entries: 200_000,
  unpackedBytes: 2048 * MEGABYTE,
  keptBytes: 256 * MEGABYTE,
  outputs: 100_000,
};

/** Ends the whole reading, where other damage only has one file passed over. */
export class LimitError extends CaptureError {
  override name = 'LimitError';
}

const WORDING: Record<keyof InputLimits, (limit: number) => string> = {
  entries: (limit) => `holds more than ${limit} files`,
  unpackedBytes: (limit) => `unpacks to more than ${limit / MEGABYTE} MB`,
  keptBytes: (limit) => `holds more than ${limit / MEGABYTE} MB besides its logs`,
  outputs: (limit) => `holds more than ${limit} outputs`,
};

/** What is left of the limits. All inputs share one, so an archive within an archive gains nothing. */
export class Budget {
  readonly #limits: InputLimits;
  readonly #left: InputLimits;

  constructor(limits: InputLimits) {
    this.#limits = limits;
    this.#left = { ...limits };
  }

  spend(what: keyof InputLimits, amount: number, source: string): void {
    this.#left[what] -= amount;
    if (this.#left[what] >= 0) return;
    throw new LimitError(`${source}: the input ${WORDING[what](this.#limits[what])}, which is the limit`);
  }
}
