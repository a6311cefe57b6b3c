import { FieldError } from './field-error.ts';

export type Labels = Record<string, string>;

export function labelTerms(labels: Labels): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

/** A value is in double quotes, or runs to a comma, a semicolon or the next `key=`. */
const LABEL =
  /([^\s=,;]+)\s*=(?:\s*("(?:[^"\\]|\\["\\bfnrt]|\\u[\da-f]{4})*")|([^,;]*?))(?:\s*[,;][\s,;]*|\s+(?=[^\s=,;]+\s*=)|$)/y;

/** Reads `env=prod, team=net` and `env=prod team=net`. Returns nothing for no labels. */
export function parseLabels(typed: string, field = 'labels'): Labels | undefined {
  const text = typed.replace(/^[\s,;]+/, '').trimEnd();
  const labels = new Map<string, string>();
  for (let position = 0; position < text.length; position = LABEL.lastIndex) {
    LABEL.lastIndex = position;
    const [, key, quoted, bare = ''] = LABEL.exec(text) ?? [];
    if (key === undefined) {
      throw new FieldError(field, `Write each label as key=value; "${text.slice(position).split(',')[0]}" is not.`);
    }
    const value: string = quoted ? JSON.parse(quoted) : bare.trim();
    if ((labels.get(key) ?? value) !== value) {
      throw new FieldError(
        field,
        `${key} is given twice, as ${labels.get(key)} and as ${value}. A label has one value.`,
      );
    }
    labels.set(key, value);
  }
  return labels.size > 0 ? Object.fromEntries(labels) : undefined;
}

/** What `parseLabels` reads back as the same labels. */
export function formatLabels(labels: Labels = {}): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${/[\s,;="]/.test(value) ? JSON.stringify(value) : value}`)
    .join(', ');
}
