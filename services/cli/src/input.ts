import type { Source } from '@podpath/snapshot/input';

const MEGABYTE = 1024 * 1024;

async function readStandardInput(limit: number): Promise<Source> {
  if (process.stdin.isTTY) console.error('Paste the commands with their output, then press Ctrl-D.');
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of process.stdin) {
    size += part.length;
    if (size > limit) throw new Error(`standard input is larger than ${limit / MEGABYTE} MB, the limit for an archive`);
    parts.push(part);
  }
  return { name: 'standard input', bytes: Buffer.concat(parts) };
}

/** `-` stands for standard input. */
export async function sourcesOf(paths: readonly string[]): Promise<Source[]> {
  const { MAX_ARCHIVE_BYTES } = await import('@podpath/snapshot/input');
  return Promise.all(
    [...new Set(paths)].map((path) => (path === '-' ? readStandardInput(MAX_ARCHIVE_BYTES) : { path })),
  );
}
