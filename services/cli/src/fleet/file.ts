// Reads and writes a fleet file. The service judges what the items say; this finds the line that a fault is on.
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import type { FleetDescription } from '@podpath/api/types';
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  LineCounter,
  parseAllDocuments,
  stringify,
  visit,
} from 'yaml';

export const MAX_FILE_BYTES = 2 * 1024 * 1024;

const LISTS = ['clusters', 'channels', 'exceptions'];

/** Everywhere else a value is text as it was typed, so that `version: 1.10` and `name: 007` survive. */
const TYPED_FIELDS = /^(remindAfterSeconds|filter\.fallback|(grace|lossLimits)\.\w+)$/;

/** `${NAME}`, or `$${NAME}` for that very text. */
const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)\}/g;

/** What a copy from a web page or a chat brings along. The parser's own words for these do not name the cause. */
const PASTED: [RegExp, string][] = [
  [/^```/m, 'this is the fence of a Markdown code block; remove it'],
  [/(^ *|[:-])\u00a0/m, 'this has a no-break space; type a plain space in its place'],
];

type Path = (string | number)[];
type Environment = Record<string, string | undefined>;

export interface FleetFile {
  lists: Record<string, unknown>;
  /** An error that names the line of a field, such as `channels.2.url`. */
  faultAt(field: string, message: string): Error;
}

/** Label keys may hold dots, so at each step the longest key that the map has is taken. */
function offsetOf(document: Document, field: string): number {
  let node: unknown = document.contents;
  let [rest, offset] = [`${field}.`, 0];
  while (isCollection(node) && rest !== '') {
    const steps = isMap(node)
      ? node.items.map(({ key, value }) => ({ name: String(key), start: key, value }))
      : node.items.map((value, index) => ({ name: String(index), start: value, value }));
    const [step] = steps
      .filter(({ name }) => rest.startsWith(`${name}.`))
      .sort((a, b) => b.name.length - a.name.length);
    if (!step) break;
    if (isNode(step.start)) offset = step.start.range?.[0] ?? offset;
    rest = rest.slice(step.name.length + 1);
    node = isAlias(step.value) ? step.value.resolve(document) : step.value;
  }
  return offset;
}

export function parseFleetFile(name: string, bytes: Uint8Array, env: Environment): FleetFile {
  if (bytes.length > MAX_FILE_BYTES) throw new Error(`${name}: the limit is ${MAX_FILE_BYTES} bytes`);
  const lineCounter = new LineCounter();
  const fault = (offset: number, message: string): Error =>
    new Error(`${name}, line ${lineCounter.linePos(offset).line || 1}: ${message}`);
  const text = legacyHookDecode(bytes, 'utf-8').replace(/\r\n?/g, '\n');
  // Plain errors do not quote the line, which may hold a secret.
  const documents = parseAllDocuments(text, { lineCounter, prettyErrors: false, merge: true });
  const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (error) {
    const [pattern, cause = error.message] = PASTED.find(([sign]) => sign.test(text)) ?? [];
    throw fault(pattern ? text.search(pattern) : error.pos[0], cause);
  }
  const [document, second] = documents.filter(({ contents }) => !(isScalar(contents) && contents.value === null));
  if (second) throw fault(second.range[0], 'a second document begins here, and a fleet file has only one');
  if (!document || !isMap(document.contents)) {
    throw fault(document?.contents?.range[0] ?? 0, `expected the lists ${LISTS.join(', ')}`);
  }
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === 'number' || typeof scalar.value === 'boolean') scalar.value = scalar.source;
    },
    Alias(_, alias) {
      if (!alias.resolve(document)) throw fault(alias.range?.[0] ?? 0, `no anchor &${alias.source} comes before this`);
    },
  });

  const faultAt = (field: string, message: string): Error => {
    const unknownKey = /^Unrecognized keys?: "(.+?)"/.exec(message)?.[1];
    return fault(offsetOf(document, unknownKey ? `${field}.${unknownKey}` : field), `${field}: ${message}`);
  };

  function filledIn(value: string, path: Path): unknown {
    const filled = value.replace(VARIABLE, (whole, isEscaped: string, variable: string) => {
      if (isEscaped) return whole.slice(1);
      const secret = env[variable]?.trim();
      if (!secret) throw faultAt(path.join('.'), `the environment variable ${variable} is not set`);
      return secret;
    });
    if (!TYPED_FIELDS.test(path.slice(2).join('.'))) return filled;
    if (/^(true|false)$/i.test(filled)) return filled.toLowerCase() === 'true';
    return /^-?\d+(\.\d+)?$/.test(filled) ? Number(filled) : filled;
  }

  function resolve(value: unknown, path: Path): unknown {
    if (typeof value === 'string') return filledIn(value, path);
    if (typeof value !== 'object' || value === null) return value;
    if (path.length > 16) throw faultAt(path.slice(0, 3).join('.'), 'this is nested too deeply');
    if (Array.isArray(value)) return value.map((item, index) => resolve(item, [...path, index]));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item, [...path, key])]));
  }

  const lists: Record<string, unknown> = {};
  for (const [list, items] of Object.entries(document.toJS({ maxAliasCount: 10_000 }))) {
    if (!LISTS.includes(list)) throw faultAt(list, `expected one of ${LISTS.join(', ')}`);
    // A heading with nothing under it may be a slip, so it is not taken as a wish to prune everything.
    if (items !== null) lists[list] = resolve(items, [list]);
  }
  return { lists, faultAt };
}

/** Only a channel's destination names variables. Any other text that looks like one is escaped. */
export function formatFleetFile(fleet: FleetDescription): string {
  const placeholders = new Set<unknown>(fleet.channels);
  return stringify(
    fleet,
    function escapeText(this: unknown, key, value) {
      const isPlaceholder = placeholders.has(this) && ['url', 'token', 'routingKey'].includes(key);
      return typeof value === 'string' && !isPlaceholder ? value.replace(/\$(?=\{[A-Za-z_]\w*\})/g, '$$$$') : value;
    },
    { lineWidth: 0 },
  );
}
