import { isDeepStrictEqual } from 'node:util';

/** The fields of a patch that would change the row. Undefined if none would, so that a repeat leaves no audit row. */
export function changesIn<Patch extends object>(
  patch: Patch,
  row: Record<keyof Patch, unknown>,
): Partial<Patch> | undefined {
  const differences = Object.entries(patch).filter(
    ([field, value]) => value !== undefined && !isDeepStrictEqual(value, row[field as keyof Patch]),
  );
  return differences.length > 0 ? (Object.fromEntries(differences) as Partial<Patch>) : undefined;
}
