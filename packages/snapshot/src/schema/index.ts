export { ChunkError, parseChunk } from './chunk.ts';
export { LIMITS } from './limits.ts';
export { manifestSchema, reportReplySchema, reportSchema } from './report.ts';
export { isStorable, STOP_AT_FIRST_FAULT } from './values.ts';
