import { gunzipSync } from 'node:zlib';
import type { HonoRequest } from 'hono';
import { parseJson } from './json.ts';
import type { BodyLimits } from './limits.ts';
import { Problem } from './problem.ts';

const utf8 = new TextDecoder();

/** Told how many more bytes the request is about to hold. It may refuse by throwing. */
export type Reserve = (bytes: number) => void;

function tooLarge(limit: number, stage: string): Problem {
  return new Problem('body-too-large', `The limit is ${limit} bytes ${stage}.`, { limitBytes: limit });
}

async function readUndeclared(stream: ReadableStream<Uint8Array>, limit: number, reserve: Reserve): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  // Cancelling would close the connection before the caller could read why.
  for await (const part of stream.values({ preventCancel: true })) {
    size += part.length;
    if (size > limit) throw tooLarge(limit, 'as sent');
    reserve(part.length);
    parts.push(part);
  }
  return Buffer.concat(parts);
}

export async function readBytes(request: HonoRequest, limit: number, reserve: Reserve): Promise<Uint8Array> {
  const declared = Number(request.header('content-length'));
  if (declared > limit) throw tooLarge(limit, 'as sent');
  try {
    if (!(declared >= 0))
      return request.raw.body ? await readUndeclared(request.raw.body, limit, reserve) : Buffer.of();
    reserve(declared);
    return new Uint8Array(await request.raw.arrayBuffer());
  } catch (error) {
    throw error instanceof Problem ? error : new Problem('invalid-request', 'The body did not arrive whole.');
  }
}

function inflate(bytes: Uint8Array, encoding: string, limit: number): Uint8Array {
  if (encoding === 'identity') return bytes;
  if (encoding !== 'gzip') throw new Problem('unsupported-encoding', 'Send the body as gzip, or as it is.');
  try {
    return gunzipSync(bytes, { maxOutputLength: limit });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(limit, 'after decompression');
    throw new Problem('invalid-request', 'Content-Encoding says gzip, and the body is not, or is cut short.');
  }
}

/** Reads JSON whatever the Content-Type says, as `curl -d` sends it. No body reads as `{}`. */
export async function readJson(request: HonoRequest, limits: BodyLimits, reserve: Reserve): Promise<unknown> {
  const sent = await readBytes(request, limits.sentBytes, reserve);
  if (sent.length === 0) return {};
  const bytes = inflate(sent, request.header('content-encoding')?.toLowerCase() ?? 'identity', limits.inflatedBytes);
  reserve(Math.max(0, bytes.length - sent.length));
  return parseJson(utf8.decode(bytes), limits);
}
