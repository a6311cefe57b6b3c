import { isStorable } from '@podpath/snapshot/schema';
import { type BodyLimits, MAX_FIELDS, MAX_NESTING } from './limits.ts';
import { Problem } from './problem.ts';

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,:[]{}');

/** JSON can spell a NUL or a lone surrogate only with these escapes, so most bodies need no second look. */
const SUSPECT_ESCAPE = /\\u(0000|d[89a-f])/i;

/** Refuses JSON that would be costly to build or to validate, without building it. */
export function checkShape(text: string, maxValues: number): void {
  const outerFields: number[] = [];
  let fields = 0;
  let values = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const char = text.charCodeAt(index);
    if (char === QUOTE) inString = !inString;
    else if (inString) index += Number(char === BACKSLASH);
    else if (char === COMMA) values++;
    else if (char === COLON) fields++;
    else if (char === CLOSE_LIST || char === CLOSE_OBJECT) fields = outerFields.pop() ?? 0;
    else if (char === OPEN_LIST || char === OPEN_OBJECT) {
      outerFields.push(fields);
      fields = 0;
      values++;
    }
    if (outerFields.length > MAX_NESTING)
      throw new Problem('body-too-deep', `The limit is ${MAX_NESTING} levels of nesting.`);
    if (fields > MAX_FIELDS) throw new Problem('body-too-large', `The limit is ${MAX_FIELDS} fields in one object.`);
    if (values > maxValues) throw new Problem('body-too-large', `The limit is ${maxValues} JSON values.`);
  }
}

function holdsUnstorable(value: unknown): boolean {
  if (typeof value === 'string') return !isStorable(value);
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some(holdsUnstorable);
  return Object.entries(value).some(([key, entry]) => !isStorable(key) || holdsUnstorable(entry));
}

export function parseJson(text: string, limits: BodyLimits): unknown {
  checkShape(text, limits.values);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's message may quote the body, and so a secret. Its position is safe.
    const where = /at position \d+/.exec((error as Error).message)?.[0];
    throw new Problem('invalid-json', `The body is not valid JSON${where ? `, ${where}` : ', or is cut short'}.`);
  }
  if (SUSPECT_ESCAPE.test(text) && holdsUnstorable(value)) {
    throw new Problem('invalid-request', 'Text may not hold a NUL character or a lone surrogate.');
  }
  return value;
}
