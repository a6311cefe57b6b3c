import { ruleCatalogue } from '@podpath/engine';
import { unknownNames } from './http/warnings.ts';

/** A warning for each id that names no rule, and so can never match. */
export function unknownRules(...lists: (string | readonly string[] | undefined)[]): string[] {
  const known = ruleCatalogue.map(({ id }) => id);
  const given = lists.flatMap((list) => list ?? []);
  return unknownNames('rule', given, known);
}
