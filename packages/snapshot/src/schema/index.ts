export { ChunkError, parseChunk } from './chunk.ts';
export { LIMITS } from './limits.ts';
export { reportReplySchema, reportSchema } from './report.ts';
