// iproute2 prints the same state as text or, with -j, as JSON. Each parser turns text into the JSON's own shape,
// and has one function from that shape to an entry, so the two forms cannot drift apart.
import { atLine } from './errors.ts';
import { type JsonObject, looksLikeJson, mapJsonObjects, parseJson, textOf, unlessEmpty } from './json.ts';
import { forEachLine, wordsOf } from './lines.ts';

/** Returns a new record, or nothing if the line only added to the previous one. */
export type LineReader = (words: string[], previous: JsonObject | undefined) => JsonObject | undefined;

export function readRecords<Entry>(
  text: string,
  readLine: LineReader,
  toEntries: (record: JsonObject) => Entry[],
): Entry[] {
  // With a filter, older releases print an empty object for each entry that they leave out.
  const read = (record: JsonObject): Entry[] => (unlessEmpty(record) ? toEntries(record) : []);
  if (looksLikeJson(text) && !/^\[[a-z]/i.test(text.trimStart())) return mapJsonObjects(parseJson(text), read).flat();

  const records: { record: JsonObject; line: number }[] = [];
  forEachLine(text, (content, line) => {
    const record = readLine(wordsOf(content), records.at(-1)?.record);
    if (record) records.push({ record, line });
  });
  return records.flatMap(({ record, line }) => atLine(line, () => read(record)));
}

const TABLE_NAMES = new Map([
  ['253', 'default'],
  ['254', 'main'],
  ['255', 'local'],
]);

export function toTableName(value: unknown): string | undefined {
  const table = textOf(value);
  return TABLE_NAMES.get(table ?? '') ?? table;
}

/** The selectors that a record has and the wire format does not model, then any words that nobody recognised. */
export function unparsedOf(record: JsonObject, selectors: readonly string[]): string | undefined {
  const present = selectors.filter((selector) => record[selector] !== undefined);
  const described = present.map((selector) => `${selector} ${textOf(record[selector]) ?? ''}`.trim());
  return [...described, textOf(record.unknownWords) ?? ''].join(' ').trim() || undefined;
}

export function addUnknownWord(record: JsonObject, word: string): void {
  record.unknownWords = record.unknownWords ? `${record.unknownWords} ${word}` : word;
}
