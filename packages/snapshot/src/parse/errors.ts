/** Text that is not what its command prints. The message quotes at most one short word, so it carries no secret. */
export class ParseError extends Error {
  override name = 'ParseError';
  /** Counted from 1. */
  line?: number;
  /** The value that the message quotes. */
  word?: string;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

/** Sound output that hides part of the truth, such as a masked address. Its fact is unknown, not damaged. */
export class IncompleteError extends ParseError {
  override name = 'IncompleteError';
}

export function notOutputOf(command: string, line?: number): ParseError {
  return new ParseError(`this is not what \`${command}\` prints`, line);
}

/** Runs `read`, and gives its error a line if it has none yet. */
export function atLine<Result>(line: number, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (error instanceof ParseError) error.line ??= line;
    throw error;
  }
}

/** JSON and YAML lose their lines when they are parsed, but a bad value can be found again. */
export function lineOf({ line, word }: ParseError, lines: readonly string[]): number | undefined {
  if (line !== undefined || word === undefined) return line;
  return lines.findIndex((candidate) => candidate.includes(word)) + 1 || undefined;
}

/** For a value that its entry can do without. */
export function unlessMasked<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof IncompleteError) return undefined;
    throw error;
  }
}
