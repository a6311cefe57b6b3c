// Lenient readers of JSON whose shape nobody has checked: a value of the wrong type reads as absent.

import { ParseError } from './errors.ts';
import { lastLineOf } from './lines.ts';
import { byText } from './order.ts';

export type JsonObject = Record<string, unknown>;

/** Deeper than any real configuration, and well inside what a chunk may hold. */
const MAX_DEPTH = 16;

/** V8 quotes this many characters on each side of an unexpected one. */
const V8_CONTEXT_LENGTH = 10;

function positionOfFailure(text: string, message: string): number {
  const position = /in JSON at position (\d+)|after JSON at position (\d+)/.exec(message);
  if (position) return Number(position[1] ?? position[2]);
  const [, ellipsis, context] = /^Unexpected token '.', (\.\.\.)?"(.*)"(?:\.\.\.)? is not/s.exec(message) ?? [];
  if (context === undefined) return text.length;
  return ellipsis ? text.indexOf(context) + V8_CONTEXT_LENGTH : text.search(/\S/);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // V8's own message quotes the text, which may hold a secret.
    const position = positionOfFailure(text, (error as Error).message);
    if (position >= text.trimEnd().length) throw new ParseError('the JSON is cut off', lastLineOf(text));
    throw new ParseError('this is not valid JSON', text.slice(0, position).split('\n').length);
  }
}

export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function looksLikeJson(text: string): boolean {
  return /^[[{]/.test(text.trimStart());
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A list of objects, or the bare object that PowerShell prints for a list of one. */
export function mapJsonObjects<Entry>(json: unknown, read: (object: JsonObject) => Entry): Entry[] {
  return (Array.isArray(json) ? json : [json]).map((item, index) => {
    try {
      if (!isObject(item)) throw new ParseError('it is not an object');
      return read(item);
    } catch (error) {
      if (error instanceof ParseError) error.message = `entry ${index + 1}: ${error.message}`;
      throw error;
    }
  });
}

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function objectsOf(value: unknown): JsonObject[] {
  return listOf(value).filter(isObject);
}

/** The service refuses what Postgres cannot store, so one odd character would otherwise block every report. */
export function storable(text: string): string {
  return text.replace(/[\0\p{Surrogate}]/gu, '\uFFFD');
}

/** YAML written by hand has numbers and booleans where Kubernetes has strings. */
export function textOf(value: unknown): string | undefined {
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return typeof value === 'string' ? storable(value) : undefined;
}

export function textsOf(value: unknown): string[] {
  return listOf(value).flatMap((item) => textOf(item) ?? []);
}

export function requiredText(value: unknown, what: string): string {
  const text = textOf(value);
  if (!text) throw new ParseError(`${what} is missing`);
  return text;
}

export function sortedEntries(value: unknown): [string, unknown][] {
  return Object.entries(objectOf(value)).sort(byText(([key]) => key));
}

/** A copy with sorted keys, holding at every depth only the keys that `keep` accepts. */
export function keepKeys(value: unknown, keep: (key: string) => boolean, depth = 0): unknown {
  if (depth > MAX_DEPTH) return null;
  if (Array.isArray(value)) return value.map((item) => keepKeys(item, keep, depth + 1));
  if (!isObject(value)) return typeof value === 'string' ? storable(value) : value;
  const kept = sortedEntries(value).filter(([key]) => keep(key));
  return Object.fromEntries(kept.map(([key, item]) => [storable(key), keepKeys(item, keep, depth + 1)]));
}

/** The same entry without its undefined fields. */
export function defined<Entry extends object>(entry: Entry): Entry {
  const copy = {} as Entry;
  for (const key in entry) if (entry[key] !== undefined) copy[key] = entry[key];
  return copy;
}

export function unlessEmpty<Value extends object>(value: Value): Value | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}

/** The wire format says `true`, or nothing. */
export function marker(condition: unknown): true | undefined {
  return condition ? true : undefined;
}

/** Allowlists are written as words, to keep them short on the page. */
export function wordSet(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}
