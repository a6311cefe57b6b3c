import Papa from 'papaparse';
import { atLine, ParseError, unlessMasked } from '../parse/errors.ts';
import { defined } from '../parse/json.ts';
import { optional, toAddress } from '../parse/values.ts';
import { PROBE_KINDS, type ProbeResult } from '../wire/index.ts';
import { checkEntries } from './files.ts';
import { outputLines } from './pasted.ts';

const REQUIRED_COLUMNS = ['from', 'to', 'kind', 'result'];
const COLUMNS = [...REQUIRED_COLUMNS, 'address'];

export interface ProbeRow {
  from: string;
  probe: ProbeResult;
}

function isHeader(line: string): boolean {
  const words = line.toLowerCase().split(/[^a-z]+/);
  return REQUIRED_COLUMNS.every((column) => words.includes(column));
}

function toRow(cell: (column: string) => string, nodeNamed: (name: string) => string): ProbeRow {
  const kind = PROBE_KINDS.find((known) => known === cell('kind').toLowerCase());
  const result = cell('result').toLowerCase();
  if (cell('from') === '') throw new ParseError('"from" is empty; it must name a node');
  if (!kind) throw new ParseError(`"kind" must be one of ${PROBE_KINDS.join(', ')}`);
  if (result !== 'ok' && result !== 'fail') throw new ParseError('"result" must be ok or fail');
  const probe = defined<ProbeResult>({
    kind,
    to: cell('to') === '' ? undefined : nodeNamed(cell('to')),
    address: unlessMasked(() => optional(toAddress, cell('address'))),
    result,
  });
  const from = nodeNamed(cell('from'));
  checkEntries('probes', [probe]);
  checkEntries('heard', [{ kind, from }]);
  return { from, probe };
}

/** Whatever stands above the header is a title. `nodeNamed` gives a node's name as the rest of the capture spells it. */
export function parseProbesCsv(text: string, nodeNamed: (name: string) => string): ProbeRow[] {
  const lines = outputLines(text).map((line) => (/^#(?: |$)/.test(line) ? '' : line));
  if (lines.every((line) => line === '')) return [];
  const start = lines.findIndex(isHeader);
  if (start < 0) throw new ParseError(`there is no header; the first row must be ${COLUMNS.join(',')}`, 1);

  const delimiter = /[,;\t|]/.exec(lines[start] ?? '')?.[0];
  const { data, errors } = Papa.parse<string[]>(lines.slice(start).join('\n'), { delimiter, newline: '\n' });
  const rows = data.map((cells) => cells.map((cell) => cell.trim()));
  const header = rows[0]?.map((name) => name.toLowerCase()) ?? [];
  const unclear = COLUMNS.find((name) => header.indexOf(name) !== header.lastIndexOf(name));
  if (unclear) throw new ParseError(`the header has two columns called "${unclear}"`, start + 1);
  if (!REQUIRED_COLUMNS.every((column) => header.includes(column))) {
    throw new ParseError(
      `the header must have the columns ${REQUIRED_COLUMNS.join(', ')}, separated by commas`,
      start + 1,
    );
  }

  const positions = new Map(COLUMNS.map((column) => [column, header.indexOf(column)]));
  let nextLine = start + 1;
  return rows.flatMap((cells, index) => {
    const line = nextLine;
    nextLine += (data[index] ?? []).join('').split('\n').length;
    if (errors[0]?.row === index) throw new ParseError('a quote is misplaced or never closed', line);
    const cell = (column: string): string => cells[positions.get(column) ?? -1] ?? '';
    const isRepeatedHeader = cell('kind').toLowerCase() === 'kind';
    if (isRepeatedHeader || cells.every((value) => value === '')) return [];
    return [atLine(line, () => toRow(cell, nodeNamed))];
  });
}
