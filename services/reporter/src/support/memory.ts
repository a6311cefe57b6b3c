import { MINUTE, SECOND } from './time.ts';

/** By then the first sweep and the first reports are over. */
const FIRST_TIDY_MS = 15 * SECOND;
/** Each costs a node about 50 ms of CPU. */
const TIDY_EVERY_MS = MINUTE;

/**
 * V8 keeps the pages that starting up needed, and lets garbage grow to several times a heap this small before it
 * collects. Under `--expose-gc`, which the chart sets, this hands both back.
 */
export function keepMemorySmall(afterMs = FIRST_TIDY_MS): void {
  const { gc } = globalThis as { gc?: (options: object) => void };
  if (!gc) return;
  setTimeout(() => {
    gc({ type: 'major', execution: 'sync', flavor: 'last-resort' });
    keepMemorySmall(TIDY_EVERY_MS);
  }, afterMs).unref();
}
