// A policy's spec is unchecked JSON. What podpath cannot read in it becomes a doubt, never a guess.
import type { Doubt } from './match.ts';

export type Spec = Record<string, unknown>;

export function isSpec(value: unknown): value is Spec {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function specOf(value: unknown): Spec {
  return isSpec(value) ? value : {};
}

export function itemsOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function isSet(value: unknown): boolean {
  return value !== undefined && value !== null;
}

/** Numbers and booleans count, because YAML reads `tier: 1` as a number. */
export function wordOf(value: unknown): string {
  return typeof value === 'object' || value === undefined ? '' : String(value);
}

export function unreadable(what: string): Doubt {
  return { doubt: `podpath cannot read ${what}` };
}

/**
 * Makes a check of an object's fields. `fields` is a list of words: `ports[]` must be a list, `podSelector{}` an object,
 * and a bare word a single value. The check returns a doubt for any other field or type.
 */
export function shape(fields: string): (value: unknown) => Doubt | undefined {
  const fits = (mark: string, value: unknown): boolean => {
    if (mark === '[]') return Array.isArray(value);
    return mark === '{}' ? isSpec(value) : typeof value !== 'object';
  };
  const words = fields.trim().split(/\s+/);
  const marks = new Map(words.map((word) => [word.replace(/\W+$/, ''), word.replace(/^\w+/, '')]));
  return (value) => {
    if (isSet(value) && !isSpec(value)) return unreadable('a value that should be an object');
    for (const [key, item] of Object.entries(specOf(value))) {
      const mark = marks.get(key);
      if (mark === undefined) return { doubt: `podpath does not know the field ${key.slice(0, 60)}` };
      if (isSet(item) && !fits(mark, item)) return unreadable(`the field ${key}`);
    }
    return undefined;
  };
}
