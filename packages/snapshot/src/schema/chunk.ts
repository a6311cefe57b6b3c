import { z } from 'zod';
import type { WireChunk } from '../wire/index.ts';
import { clusterEntrySchemas } from './cluster-entries.ts';
import { LIMITS } from './limits.ts';
import { nodeEntrySchemas } from './node-entries.ts';
import { isStorable, NOT_STORABLE, STOP_AT_FIRST_FAULT } from './values.ts';

export class ChunkError extends Error {
  override name = 'ChunkError';
}

let entrySchemas: Map<string, z.ZodType> | undefined;

/** Built on first use: most reports carry no chunk, and a cold start should not pay for them. */
function schemaOf(fact: string): z.ZodType | undefined {
  entrySchemas ??= new Map(Object.entries({ ...nodeEntrySchemas(), ...clusterEntrySchemas() }));
  return entrySchemas.get(fact);
}

/** What is refused in any fact, known or not. */
function flawIn(value: unknown, depth: number): string | undefined {
  if (typeof value === 'string') return isStorable(value) ? undefined : `its text ${NOT_STORABLE}`;
  if (typeof value !== 'object' || value === null) return undefined;
  if (depth > LIMITS.chunkDepth) return `it is nested more than ${LIMITS.chunkDepth} levels deep`;
  for (const item of Array.isArray(value) ? value : Object.entries(value).flat()) {
    const flaw = flawIn(item, depth + 1);
    if (flaw) return flaw;
  }
  return undefined;
}

/** Why these cannot be entries of that fact, if they cannot. */
export function flawInEntries(fact: string, entries: readonly unknown[]): string | undefined {
  const flaw = flawIn(entries, 1);
  const schema = schemaOf(fact);
  if (flaw || !schema) return flaw;
  for (const [index, entry] of entries.entries()) {
    const issue = schema.safeParse(entry, STOP_AT_FIRST_FAULT).error?.issues[0];
    if (issue) return `${z.core.toDotPath([index, ...issue.path]).slice(0, LIMITS.nameLength)}: ${issue.message}`;
  }
  return undefined;
}

/** A chunk's entries as they were sent, with any fields that this release does not know. */
export function parseChunk({ fact, json }: WireChunk): unknown[] {
  const refusal = (cause: string): ChunkError => new ChunkError(`A chunk of ${fact} is invalid: ${cause}`);
  if (json.length > LIMITS.chunkLength) throw refusal(`it is longer than ${LIMITS.chunkLength} characters`);
  let entries: unknown;
  try {
    entries = JSON.parse(json);
  } catch {
    throw refusal('it is not JSON');
  }
  if (!Array.isArray(entries)) throw refusal('it is not a list of entries');
  const flaw = flawInEntries(fact, entries);
  if (flaw) throw refusal(flaw);
  return entries;
}
