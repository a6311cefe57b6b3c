import { dirname } from 'node:path';

/** Quotes a value for a POSIX shell. */
export function quote(value: string): string {
  return `'${value.replaceAll("'", `'\\''`)}'`;
}

/** A shell line that writes a file, and the folders above it. */
export function writeFile(path: string, text: string): string {
  return `mkdir -p ${quote(dirname(path))}; printf %s ${quote(text)} > ${quote(path)}`;
}

/** A shell line that runs many `ip` or `bridge` commands in one process. */
export function batch(tool: 'ip' | 'bridge', commands: string[]): string {
  return `printf '%s\\n' ${commands.map(quote).join(' ')} | ${tool} -batch -`;
}
