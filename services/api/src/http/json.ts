import { type BodyLimits, MAX_NESTING } from './limits.ts';
import { Problem } from './problem.ts';

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Postgres can hold neither a NUL nor half of a surrogate pair. */
const UNSTORABLE = /[\0\p{Surrogate}]/u;

/** JSON can spell those only with these escapes, so most bodies need no second look. */
const SUSPECT_ESCAPE = /\\u(0000|d[89a-f])/i;

export function isStorable(text: string): boolean {
  return !UNSTORABLE.test(text);
}

/** Measures JSON without building it, and returns roughly how many values it holds. */
export function checkShape(text: string, maxValues: number): number {
  let depth = 0;
  let values = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const char = text.charCodeAt(index);
    if (char === QUOTE) inString = !inString;
    else if (inString) index += Number(char === BACKSLASH);
    else if (char === COMMA) values++;
    else if (char === CLOSE_LIST || char === CLOSE_OBJECT) depth--;
    else if (char === OPEN_LIST || char === OPEN_OBJECT) {
      values++;
      if (++depth > MAX_NESTING) throw new Problem('body-too-deep', `The limit is ${MAX_NESTING} levels of nesting.`);
    }
  }
  if (values > maxValues) throw new Problem('body-too-large', `The limit is ${maxValues} JSON values.`);
  return values;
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
