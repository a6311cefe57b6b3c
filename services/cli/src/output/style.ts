import { styleText } from 'node:util';

type Format = Parameters<typeof styleText>[0];

function wantsColour(): boolean {
  return process.stdout.isTTY === true && process.stdout.hasColors();
}

/** Plain in a pipe, and under `NO_COLOR`. */
export function paint(format: Format, text: string): string {
  return wantsColour() ? styleText(format, text) : text;
}

/** Node names and rule comments are users' text: none of it may move the cursor or recolour the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, '\uFFFD');
}

const WIDEST_LINE = 100;

/** Wraps prose to the terminal. `lead` starts the first line, and the others are indented to match. */
export function wrap(text: string, lead = ''): string {
  const width = Math.min(process.stdout.columns || WIDEST_LINE, WIDEST_LINE) - lead.length;
  const lines: string[] = [];
  for (const word of printable(text).split(/\s+/)) {
    const line = lines.at(-1);
    if (line !== undefined && line.length + word.length < width) lines[lines.length - 1] = `${line} ${word}`;
    else lines.push(word);
  }
  return lead + lines.join(`\n${' '.repeat(lead.length)}`);
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

export function printResult(value: unknown, { json }: { json?: true }, text: string): void {
  if (json) printJson(value);
  else console.log(text);
}

const MOST_NAMES = 8;

export function nameList(names: readonly string[], most = MOST_NAMES): string {
  const rest = names.length - most;
  return printable(names.slice(0, most).join(', ')) + (rest > 0 ? ` and ${rest} more` : '');
}
