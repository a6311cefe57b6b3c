import type { JsonOption } from '../options.ts';
import { printable, printJson } from './style.ts';

/** By heading. */
export type Columns<Row> = Record<string, (row: Row) => string | number | null | undefined>;

const GAP = '   ';
const AGE_UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** As kubectl lays one out. */
export function renderTable<Row>(rows: readonly Row[], columns: Columns<Row>): string {
  const cell = (value: unknown): string => printable(String(value ?? '')).replaceAll('\n', ' ') || '-';
  const lines = [Object.keys(columns), ...rows.map((row) => Object.values(columns).map((column) => cell(column(row))))];
  const widths = Object.keys(columns).map((_, index) =>
    lines.reduce((widest, line) => Math.max(widest, line[index]?.length ?? 0), 0),
  );
  const pad = (text: string, index: number): string => text.padEnd(widths[index] ?? 0);
  return lines.map((line) => line.map(pad).join(GAP).trimEnd()).join('\n');
}

/** `whenEmpty` goes to stderr, so that a pipe gets rows or nothing. */
export function printList<Row>(
  rows: readonly Row[],
  { json }: JsonOption,
  whenEmpty: string,
  columns: Columns<Row>,
): void {
  if (json) printJson(rows);
  else if (rows.length === 0) console.error(whenEmpty);
  else console.log(renderTable(rows, columns));
}

/** `3m ago`, `in 2h`, or `never`. */
export function relativeTime(time: string | null, now = Date.now()): string {
  if (time === null) return 'never';
  const seconds = Math.round(Math.abs(now - Date.parse(time)) / 1000);
  const [unit, size] = AGE_UNITS.find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  const span = `${Math.round(seconds / size)}${unit}`;
  return Date.parse(time) > now ? `in ${span}` : `${span} ago`;
}

export function labelList(labels: Record<string, string> | null | undefined): string {
  return Object.entries(labels ?? {})
    .map((label) => label.join('='))
    .join(',');
}
