import { atLine, ParseError } from './errors.ts';

/** Calls `read` with each trimmed line that is neither blank nor a comment. */
export function forEachLine(text: string, read: (line: string, number: number) => void): void {
  for (const [index, raw] of text.split('\n').entries()) {
    const line = raw.trim();
    if (line !== '' && !line.startsWith('#')) atLine(index + 1, () => read(line, index + 1));
  }
}

export function lastLineOf(text: string): number {
  return text.trimEnd().split('\n').length;
}

export function wordsOf(line: string): string[] {
  return line.split(/\s+/);
}

export function wordAfter(words: readonly string[], keyword: string): string | undefined {
  const index = words.indexOf(keyword);
  if (index < 0) return undefined;
  const value = words[index + 1];
  if (value === undefined) throw new ParseError(`the line ends after "${keyword}"; it may be cut off`);
  return value;
}

/** The trimmed text on both sides of the first separator. */
export function splitAt(line: string, separator: string): [string, string] | undefined {
  const index = line.indexOf(separator);
  return index < 0 ? undefined : [line.slice(0, index).trim(), line.slice(index + separator.length).trim()];
}
