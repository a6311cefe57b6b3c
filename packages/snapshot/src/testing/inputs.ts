import { buffer } from 'node:stream/consumers';
import { pack } from 'tar-stream';
import { type InputLimits, readInput } from '../input/index.ts';

export function tarOf(files: Record<string, string | Uint8Array>): Promise<Buffer> {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name }, Buffer.from(content));
  tar.finalize();
  return buffer(tar as unknown as NodeJS.ReadableStream);
}

export function readBytes(bytes: string | Uint8Array, options: { symptoms?: string[]; limits?: InputLimits } = {}) {
  return readInput([{ name: 'input', bytes: Buffer.from(bytes) }], options);
}

export function readPaste(...lines: string[]) {
  return readBytes(lines.join('\n'));
}

export async function readFiles(files: Record<string, string | Uint8Array>) {
  return readBytes(await tarOf(files));
}

export function under(folder: string, files: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
}
