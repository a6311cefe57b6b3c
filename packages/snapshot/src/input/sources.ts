// Folders, archives and single files, as one flat list of files.
import { type Dirent, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { blaming, CaptureError, checkFileSize, LITTER, MEGABYTE, readBytes } from '../capture/files.ts';
import { archiveFormatOf, type Entry, readArchive } from './archive.ts';
import { isBulk } from './collectors.ts';
import type { Ledger } from './ledger.ts';
import { type Budget, LimitError, MAX_ARCHIVE_BYTES } from './limits.ts';

/** A path on disk, or bytes that came by another way. */
export type Source = { path: string } | { name: string; bytes: Uint8Array };

export interface InputFile {
  /** Within its source, with forward slashes. Empty for a source that is one file. */
  path: string;
  /** Absent for logs and the like, which are never read. */
  bytes?: () => Uint8Array;
}

export interface Tree {
  name: string;
  files: InputFile[];
}

const ARCHIVE_NAME = /\.(?:tar|t[gx]z|tar\.[gx]z|zip)$/i;
const MOST_DEPTH = 16;

export function labelOf(tree: Tree, path: string): string {
  return path === '' ? tree.name : join(tree.name, path);
}

function isLitter(path: string): boolean {
  return path.split('/').some((name) => LITTER.test(name));
}

/** A link to a folder is followed only where a capture may have one, since sos reports hold links that loop. */
function isFolder(entry: Dirent, path: string, onDisk: string): boolean {
  if (!entry.isSymbolicLink()) return entry.isDirectory();
  return /^(?:cluster|nodes(?:\/[^/]+(?:\/cni)?)?)$/i.test(path) && statSync(onDisk).isDirectory();
}

function walk(root: string, budget: Budget, folder = '', files: InputFile[] = []): InputFile[] {
  const entries = blaming(join(root, folder), () => readdirSync(join(root, folder), { withFileTypes: true }));
  budget.spend('entries', entries.length, root);
  for (const entry of entries.filter(({ name }) => !LITTER.test(name) && name !== 'node_modules')) {
    const path = folder === '' ? entry.name : `${folder}/${entry.name}`;
    const onDisk = join(root, path);
    if (!blaming(onDisk, () => isFolder(entry, path, onDisk))) {
      if (entry.isFile() || entry.isSymbolicLink()) {
        files.push({ path, bytes: isBulk(path) ? undefined : () => readRegularFile(onDisk) });
      }
    } else if (path.split('/').length < MOST_DEPTH && !/(?:^|\/)(?:proc|sys)$/.test(path)) {
      walk(root, budget, path, files);
    }
  }
  return files;
}

/** A link may lead to a pipe or a device, which would never end. */
function readRegularFile(path: string): Uint8Array {
  if (!statSync(path).isFile()) return Buffer.of();
  return ARCHIVE_NAME.test(path) ? readWhole(path) : readBytes(path);
}

function readWhole(path: string): Uint8Array {
  if (statSync(path).size <= MAX_ARCHIVE_BYTES) return readFileSync(path);
  throw new CaptureError(`${path}: it is larger than ${MAX_ARCHIVE_BYTES / MEGABYTE} MB, the limit for an archive`);
}

function fileOf({ path, size, bytes }: Entry): InputFile {
  if (isBulk(path)) return { path };
  return {
    path,
    bytes() {
      checkFileSize(size);
      return bytes ?? Buffer.of();
    },
  };
}

async function unpack(bytes: Uint8Array, source: string, budget: Budget): Promise<InputFile[]> {
  const entries = await readArchive(bytes, { source, budget, wants: (path) => !isBulk(path) && !isLitter(path) });
  return entries.filter(({ path }) => !isLitter(path)).map(fileOf);
}

/** One level is enough for a folder of sos reports, and for the archive of each node in Cilium's sysdump. */
async function withInnerArchives(tree: Tree, budget: Budget, ledger: Ledger): Promise<InputFile[]> {
  const files: InputFile[][] = [];
  for (const file of tree.files) {
    const { path, bytes } = file;
    const source = labelOf(tree, path);
    try {
      const inner = bytes && ARCHIVE_NAME.test(path) && (await unpack(blaming(source, bytes), source, budget));
      files.push(inner ? inner.map((found) => ({ ...found, path: `${path}/${found.path}` })) : [file]);
    } catch (error) {
      if (error instanceof LimitError || !(error instanceof CaptureError)) throw error;
      ledger.passOver({ source }, error.message.replace(`${source}: `, ''));
    }
  }
  return files.flat().sort((a, b) => (a.path < b.path ? -1 : 1));
}

async function filesOf(source: Source, name: string, budget: Budget): Promise<InputFile[]> {
  if ('path' in source && blaming(name, () => statSync(name)).isDirectory()) return walk(name, budget);
  const bytes = 'path' in source ? blaming(name, () => readWhole(name)) : source.bytes;
  if (archiveFormatOf(bytes)) return unpack(bytes, name, budget);
  return [fileOf({ path: '', size: bytes.length, bytes })];
}

export async function openSource(source: Source, budget: Budget, ledger: Ledger): Promise<Tree> {
  const name = 'path' in source ? source.path : source.name;
  const files = await filesOf(source, name, budget);
  return { name, files: await withInnerArchives({ name, files }, budget, ledger) };
}
