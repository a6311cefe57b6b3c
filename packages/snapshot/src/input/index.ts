export { describeOrigin, doubtsIn, type InputAccount, type PassedItem, type ReadItem } from './ledger.ts';
export { type InputLimits, LimitError, MAX_ARCHIVE_BYTES } from './limits.ts';
export { type Input, readInput } from './read.ts';
export type { Source } from './sources.ts';
