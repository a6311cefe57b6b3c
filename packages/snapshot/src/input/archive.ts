// tar, tar.gz, tar.xz and zip, read in memory. Nothing is written, so an entry's path is only ever a name.
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, inflateRawSync } from 'node:zlib';
import { extract } from 'tar-stream';
import xz from 'xz-decompress';
import yauzl from 'yauzl';
import { CaptureError, MAX_FILE_BYTES } from '../capture/files.ts';
import type { Budget } from './limits.ts';

export interface Entry {
  path: string;
  size: number;
  /** Absent for an entry that was not wanted, or is above the limit for one file. */
  bytes?: Uint8Array;
}

type Format = 'gzip' | 'xz' | 'zip' | 'tar' | 'bzip2' | 'zstd' | '7z' | 'rar';

const SIGNATURES: [Format, offset: number, latin1: string][] = [
  ['gzip', 0, '\x1f\x8b'],
  ['xz', 0, '\xfd7zXZ\0'],
  ['zip', 0, 'PK\x03\x04'],
  ['zip', 0, 'PK\x05\x06'],
  ['tar', 257, 'ustar\0'],
  ['tar', 257, 'ustar  \0'],
  ['bzip2', 4, '1AY&SY'],
  ['zstd', 0, '\x28\xb5\x2f\xfd'],
  ['7z', 0, '7z\xbc\xaf'],
  ['rar', 0, 'Rar!\x1a'],
];

export const SIGNATURE_BYTES = 512;

export function archiveFormatOf(bytes: Uint8Array): Format | undefined {
  const head = Buffer.from(bytes.subarray(0, SIGNATURE_BYTES)).toString('latin1');
  return SIGNATURES.find(([, offset, signature]) => head.startsWith(signature, offset))?.[0];
}

interface Reading {
  source: string;
  budget: Budget;
  wants(path: string): boolean;
}

/** Counts an entry, and says whether to keep its bytes. */
function admit({ source, budget, wants }: Reading, { path, size }: Entry): boolean {
  const keeps = size <= MAX_FILE_BYTES && wants(path);
  if (keeps) budget.spend('keptBytes', size, source);
  return keeps;
}

function entryOf(name: string, size: number): Entry {
  const parts = name.split(/[/\\]/).filter((part) => !/^\.{0,2}$/.test(part));
  return { path: parts.join('/'), size };
}

const [STORED, DEFLATED] = [0, 8];

/** The budget was charged for the size that the entry declares, so inflating stops there. */
function unzipped(packed: Uint8Array, entry: yauzl.Entry): Uint8Array {
  const { compressionMethod: method, uncompressedSize: size } = entry;
  if (entry.isEncrypted() || (method !== STORED && method !== DEFLATED)) throw new Error('unreadable entry');
  const bytes = method === STORED ? packed : inflateRawSync(packed, { maxOutputLength: Math.max(1, size) });
  if (bytes.length !== size) throw new Error('false size');
  return bytes;
}

async function readZip(bytes: Uint8Array, reading: Reading): Promise<Entry[]> {
  const { source, budget } = reading;
  const entries = new Map<string, Entry>();
  // Left to decode names, the library would refuse those with `..`, which do no harm here.
  const zip = await yauzl.fromBufferPromise(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), {
    decodeStrings: false,
  });
  for await (const found of zip.eachEntry()) {
    budget.spend('entries', 1, source);
    const name = yauzl.getFileNameLowLevel(found.generalPurposeBitFlag, found.fileNameRaw, found.extraFields, false);
    if (name.endsWith('/')) continue;
    // Entries may overlap, so the larger of the two sizes counts.
    const entry = entryOf(name, Math.max(found.compressedSize, found.uncompressedSize));
    budget.spend('unpackedBytes', entry.size, source);
    entries.set(entry.path, entry);
    if (!admit(reading, entry)) continue;
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(found, { minimal: true });
    entry.bytes = unzipped(bytes.subarray(fileDataStart, fileDataStart + found.compressedSize), found);
  }
  return [...entries.values()];
}

async function readTar(chunks: AsyncIterable<Uint8Array>, reading: Reading): Promise<Entry[]> {
  const entries = new Map<string, Entry>();
  const tar = extract();
  const take = async (): Promise<void> => {
    for await (const content of tar) {
      const { name, size, type, linkname } = content.header;
      reading.budget.spend('entries', 1, reading.source);
      const entry = entryOf(name, size);
      const parts: Uint8Array[] | undefined = type === 'file' && admit(reading, entry) ? [] : undefined;
      for await (const part of content) parts?.push(part as Uint8Array);
      if (type === 'file') entries.set(entry.path, { ...entry, bytes: parts && Buffer.concat(parts) });
      // tar stores the second name of a file as a link to the first.
      const original = type === 'link' ? entries.get(entryOf(linkname, 0).path) : undefined;
      const linked = original && { ...original, path: entry.path };
      if (linked) entries.set(entry.path, admit(reading, linked) ? linked : { ...linked, bytes: undefined });
    }
  };
  await Promise.all([take(), pipeline(Readable.from(chunks), tar as unknown as NodeJS.WritableStream)]);
  return [...entries.values()];
}

function decompressed(bytes: Uint8Array, format: Format): AsyncIterable<Uint8Array> {
  if (format === 'gzip') return createGunzip().end(bytes);
  if (format === 'xz') return new xz.XzReadableStream(new Blob([bytes as Uint8Array<ArrayBuffer>]).stream());
  return Readable.from([bytes]);
}

/** A compressed stream holds a tar or, as in `iptables.txt.gz`, one file. */
async function readStream(bytes: Uint8Array, format: Format, reading: Reading): Promise<Entry[]> {
  const { source, budget } = reading;
  const chunks = decompressed(bytes, format)[Symbol.asyncIterator]();
  const next = async (): Promise<Uint8Array | undefined> => {
    const { done, value } = await chunks.next();
    if (!done) budget.spend('unpackedBytes', value.length, source);
    return done ? undefined : value;
  };
  async function* from(head: Uint8Array): AsyncIterable<Uint8Array> {
    for (let chunk: Uint8Array | undefined = head; chunk; chunk = await next()) yield chunk;
  }
  try {
    let head = Buffer.of();
    while (head.length < SIGNATURE_BYTES) {
      const chunk = await next();
      if (!chunk) break;
      head = Buffer.concat([head, chunk]);
    }
    if (archiveFormatOf(head) === 'tar') return await readTar(from(head), reading);
    const parts: Uint8Array[] = [];
    for await (const part of from(head)) {
      budget.spend('keptBytes', part.length, source);
      parts.push(part);
    }
    const whole = Buffer.concat(parts);
    return [{ path: '', size: whole.length, bytes: whole }];
  } finally {
    // The xz library serves one stream at a time, until that ends or is cancelled.
    await chunks.return?.().catch(() => undefined);
  }
}

/** The files of an archive. Only those that `wants` accepts are kept in memory. */
export async function readArchive(bytes: Uint8Array, reading: Reading): Promise<Entry[]> {
  const format = archiveFormatOf(bytes);
  if (format !== 'zip' && format !== 'tar' && format !== 'gzip' && format !== 'xz') {
    const what = format ? `it is packed with ${format}` : 'it is not an archive';
    throw new CaptureError(`${reading.source}: ${what}; podpath reads tar, tar.gz, tar.xz and zip`);
  }
  try {
    return format === 'zip' ? await readZip(bytes, reading) : await readStream(bytes, format, reading);
  } catch (error) {
    if (error instanceof CaptureError) throw error;
    throw new CaptureError(`${reading.source}: the ${format} archive is damaged, cut off or encrypted`);
  }
}
