import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { ParseError } from '../parse/errors.ts';
import { flawInEntries } from '../schema/chunk.ts';

export const MEGABYTE = 1024 * 1024;
export const MAX_FILE_BYTES = 64 * MEGABYTE;

/** Its message names the file and, where there is one, the line. */
export class CaptureError extends Error {
  override name = 'CaptureError';
}

const SYSTEM_CAUSES = new Map([
  ['ENOENT', 'there is no such file or folder'],
  ['ENOTDIR', 'it is not a folder'],
  ['EACCES', 'permission denied'],
]);

/** What editors, file managers and merges leave behind. */
export const LITTER = /^[.#]|~$|\.(?:bak|old|orig|rej|sw[a-p]|tmp|save)$|^(?:thumbs\.db|desktop\.ini|__macosx)$/i;

/** Runs `read`, and blames `path` for what goes wrong with the input. */
export function blaming<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (error instanceof ParseError) {
      throw new CaptureError(`${path}${error.line ? `, line ${error.line}` : ''}: ${error.message}`);
    }
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code && syscall) throw new CaptureError(`${path}: ${SYSTEM_CAUSES.get(code) ?? `it cannot be read (${code})`}`);
    throw error;
  }
}

export interface Folder {
  path: string;
  /** Sorted names. Pipes and devices are in neither list. */
  files: string[];
  folders: string[];
  /** The text of one of `files`. */
  read(fileName: string): string;
  /** One of `folders`. */
  open(folderName: string): Folder;
}

/** A folder that exists only in memory. `files` gives the text of each file when it is asked for, by path. */
export function memoryFolder(path: string, files: ReadonlyMap<string, () => string>): Folder {
  const own = new Map<string, () => string>();
  const below = new Map<string, Map<string, () => string>>();
  for (const [filePath, read] of files) {
    const [name = '', ...rest] = filePath.split('/');
    if (rest.length === 0) own.set(name, read);
    else below.set(name, (below.get(name) ?? new Map()).set(rest.join('/'), read));
  }
  return {
    path,
    files: [...own.keys()].sort(),
    folders: [...below.keys()].sort(),
    read: (name) => own.get(name)?.() ?? '',
    open: (name) => memoryFolder(join(path, name), below.get(name) ?? new Map()),
  };
}

export function listFolder(path: string): Folder {
  const folder: Folder = {
    path,
    files: [],
    folders: [],
    read: (name) => decodeText(readBytes(join(path, name))),
    open: (name) => listFolder(join(path, name)),
  };
  const entries = blaming(path, () => readdirSync(path, { withFileTypes: true }));
  for (const entry of entries.filter(({ name }) => !LITTER.test(name))) {
    const target = join(path, entry.name);
    const kind = entry.isSymbolicLink() ? blaming(target, () => statSync(target)) : entry;
    if (kind.isFile()) folder.files.push(entry.name);
    if (kind.isDirectory()) folder.folders.push(entry.name);
  }
  folder.files.sort();
  folder.folders.sort();
  return folder;
}

export function listSubfolder(parent: Folder, name: string): Folder {
  const found = parent.folders.find((candidate) => candidate.toLowerCase() === name);
  return found ? parent.open(found) : memoryFolder(join(parent.path, name), new Map());
}

/** A file's name without the extensions that say nothing: Notepad may add a second `.txt`. */
export function stemOf(fileName: string): string {
  return fileName.replace(/(?:\.(?:txt|json|log|out)){1,2}$/i, '');
}

export function checkFileSize(size: number): void {
  if (size > MAX_FILE_BYTES)
    throw new ParseError(`it is larger than ${MAX_FILE_BYTES / MEGABYTE} MB, the limit for one file`);
}

export function readBytes(path: string): Uint8Array {
  checkFileSize(statSync(path).size);
  return readFileSync(path);
}

export function decodeText(bytes: Uint8Array): string {
  const text = legacyHookDecode(bytes);
  if (text.includes('\0'))
    throw new ParseError('it is not text, or is UTF-16 without a byte order mark; save it as UTF-8');
  return text;
}

/** Holds a capture to what the service accepts, so that `diagnose` and `push` agree. */
export function checkEntries(fact: string, entries: readonly unknown[]): void {
  const flaw = flawInEntries(fact, entries);
  if (flaw) throw new ParseError(`${fact}${flaw.startsWith('[') ? '' : ': '}${flaw}`);
}
