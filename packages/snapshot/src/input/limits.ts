import { CaptureError, MEGABYTE } from '../capture/files.ts';

export interface InputLimits {
  /** Files in all folders and archives together. */
  entries: number;
  /** All that archives unpack to, logs included. */
  unpackedBytes: number;
  /** What is held in memory to be read. */
  keptBytes: number;
  /** Of the text that is read. YAML takes far longer than any other format. */
  yamlBytes: number;
  lines: number;
  /** Commands and their outputs. */
  outputs: number;
}

export const MAX_ARCHIVE_BYTES = 512 * MEGABYTE;

export const INPUT_LIMITS: InputLimits = {
  entries: 200_000,
  unpackedBytes: 2048 * MEGABYTE,
  keptBytes: 256 * MEGABYTE,
  yamlBytes: 64 * MEGABYTE,
  lines: 10_000_000,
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
  yamlBytes: (limit) => `holds more than ${limit / MEGABYTE} MB of YAML (JSON is read much faster)`,
  lines: (limit) => `holds more than ${limit} lines`,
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

  /** Counts a text before anything cuts it into lines. */
  admit(text: string, source: string): string {
    const lineEnd = /\r\n?|\n/g;
    while (lineEnd.test(text)) this.spend('lines', 1, source);
    return text;
  }

  /** Counts the text of Kubernetes objects, if it may be YAML. */
  admitObjects(text: string, source: string): string {
    if (/^[ \t]{0,80}[a-z]\w{0,80}:(?: |\r?$)/m.test(text)) this.spend('yamlBytes', text.length, source);
    return text;
  }

  spend(what: keyof InputLimits, amount: number, source: string): void {
    this.#left[what] -= amount;
    if (this.#left[what] >= 0) return;
    throw new LimitError(`${source}: the input ${WORDING[what](this.#limits[what])}, which is the limit`);
  }
}
