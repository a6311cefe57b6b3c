// A mistyped name is still accepted where a release accepted it. The reply then says so, in `warnings`.
import { closest } from 'fastest-levenshtein';

const MOST_WARNINGS = 10;
const LONGEST_NAME = 64;

/** One warning for each name that is not known, with the nearest that is. */
export function unknownNames(what: string, given: readonly string[], known: readonly string[]): string[] {
  const valid = new Set(known);
  const unknown = [...new Set(given)].filter((name) => !valid.has(name));
  return unknown.slice(0, MOST_WARNINGS).map((name) => {
    const shown = name.slice(0, LONGEST_NAME);
    const advice = known.length > 0 ? ` Did you mean "${closest(shown, known)}"?` : '';
    return `There is no ${what} "${shown}".${advice}`;
  });
}

/** Only a reply that is a JSON object has room for them. */
export function withWarnings(result: unknown, warnings: string[]): unknown {
  if (warnings.length === 0 || typeof result !== 'object' || result === null || Array.isArray(result)) return result;
  const own = 'warnings' in result && Array.isArray(result.warnings) ? result.warnings : [];
  return { ...result, warnings: [...own, ...new Set(warnings)] };
}
