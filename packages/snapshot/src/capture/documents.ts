// The Kubernetes objects in a JSON or YAML document.
import { parseDocument } from 'yaml';
import { ParseError } from '../parse/errors.ts';
import { isObject, type JsonObject, parseJson, textOf } from '../parse/json.ts';
import { lastLineOf } from '../parse/lines.ts';
import { MEGABYTE } from './files.ts';

/** YAML takes about a hundred times as long to read as JSON. */
const MAX_YAML_LENGTH = 8 * MEGABYTE;

/** Unquoted, `***` would be an alias and `[redacted]` a list. kubectl prints neither. */
const MASK_WITH_MEANING = /(?<=: |- )(?:\*[*.\d]{2,20}|\[[A-Za-z_ -]{2,30}\])(?=(?:\/\d+)?$)/gm;

function plainMask(mask: string): string {
  return mask.startsWith('*') || /redact|mask|hidden|remove|ip\]/i.test(mask) ? '<masked>' : mask;
}

function parseYaml(text: string): unknown {
  if (text.length > MAX_YAML_LENGTH) {
    throw new ParseError(`the YAML is larger than ${MAX_YAML_LENGTH / MEGABYTE} MB; save it with \`-o json\``, 1);
  }
  const source = text.replace(MASK_WITH_MEANING, plainMask);
  // The check for repeated keys takes quadratic time, and pretty errors quote lines that may hold secrets.
  const document = parseDocument(source, { uniqueKeys: false, prettyErrors: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error) {
    const cause = error.code.toLowerCase().replaceAll('_', ' ');
    throw new ParseError(`this is not valid YAML (${cause})`, source.slice(0, error.pos[0]).split('\n').length);
  }
  try {
    return document.toJS({ maxAliasCount: 0 });
  } catch {
    throw new ParseError('the YAML has an alias, or is nested too deeply', 1);
  }
}

export interface KubeDocument {
  /** The kind of a list that says what it would hold, such as `NodeList`, even if it is empty. */
  listedKind?: string;
  objects: JsonObject[];
}

export function readDocument(text: string, format: 'json' | 'yaml'): KubeDocument {
  const document = format === 'json' ? parseJson(text) : parseYaml(text);
  const root = Array.isArray(document) ? { kind: 'List', items: document } : document;
  if (!isObject(root)) throw new ParseError('this is not a Kubernetes object', 1);
  if (root.clientVersion) return { objects: [] };
  const kind = textOf(root.kind);
  // kubectl sorts its keys, so a list's kind comes after its items.
  if (!kind) throw new ParseError('the object has no kind; it may be cut off', lastLineOf(text));
  if (!Array.isArray(root.items)) return { objects: [root] };

  const listedKind = kind.replace(/List$/, '') || undefined;
  const objects = root.items.map((item, index) => {
    if (isObject(item) && (item.kind ?? listedKind)) return { kind: listedKind, ...item };
    throw new ParseError(`item ${index + 1} of the list has no kind`, 1);
  });
  return { listedKind, objects };
}
