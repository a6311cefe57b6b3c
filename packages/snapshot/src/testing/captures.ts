import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { readCapture } from '../capture/index.ts';

export const CAPTURES = fileURLToPath(new URL('../../../../test/incidents/captures', import.meta.url));
export const CAPTURE_NAMES = readdirSync(CAPTURES);

/** The text of each file of an incident's capture, by its path in the capture. */
export function filesOf(capture: string): Record<string, string> {
  const root = join(CAPTURES, capture);
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(root, path), legacyHookDecode(readFileSync(path))]));
}

export function inFolder<Result>(files: Record<string, string | Buffer>, use: (folder: string) => Result): Result {
  const folder = mkdtempSync(join(tmpdir(), 'podpath-capture-'));
  try {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function captureOf(files: Record<string, string | Buffer>) {
  return inFolder(files, readCapture);
}

/** The facts of a node that has only these files. */
export function factsOf(files: Record<string, string>) {
  const inNode = Object.entries(files).map(([name, text]) => [`nodes/a/${name}`, text]);
  return captureOf(Object.fromEntries(inNode)).nodes.get('a')?.facts;
}

export function lines(...parts: string[]): string {
  return `${parts.join('\n')}\n`;
}
