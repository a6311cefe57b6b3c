import { isStorable } from '@podpath/snapshot/schema';
import type { Cursor, Page } from '@podpath/store';
import { z } from 'zod';
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from '../http/limits.ts';

const cursorFields = z.object({
  at: z.int().min(0).max(Date.UTC(9999)).optional(),
  key: z.string().refine(isStorable),
});

function decodeCursor(text: string, context: z.RefinementCtx): Cursor {
  try {
    return cursorFields.parse(JSON.parse(Buffer.from(text, 'base64url').toString()));
  } catch {
    context.addIssue({ code: 'custom', message: 'Expected the nextCursor of an earlier page' });
    return z.NEVER;
  }
}

const PAGE_SIZE = `Expected a page size from 1 to ${MAX_PAGE_SIZE}`;

/** Its output is the store's `PageRequest`. Extend it with a list's filters. */
export const pageQuery = z.object({
  limit: z.coerce
    .number(PAGE_SIZE)
    .int(PAGE_SIZE)
    .min(1, PAGE_SIZE)
    .max(MAX_PAGE_SIZE, PAGE_SIZE)
    .default(DEFAULT_PAGE_SIZE),
  cursor: z.string().transform(decodeCursor).optional().describe('The nextCursor of the page before.'),
});

export interface List<Item> {
  data: Item[];
  nextCursor: string | null;
}

export function listOf<Item>(item: z.ZodType<Item>): z.ZodType<List<Item>> {
  return z.object({ data: z.array(item), nextCursor: z.string().nullable() });
}

/** A list of which a key that is limited by label sees only a part. */
export interface PartialList<Item> extends List<Item> {
  hidden?: number;
}

export function partialListOf<Item>(item: z.ZodType<Item>): z.ZodType<PartialList<Item>> {
  const hidden = z.int().optional().describe("How many more there are that the key's labels hide from it, if any.");
  return z.object({ data: z.array(item), nextCursor: z.string().nullable(), hidden });
}

export function toList<Row, Item>({ rows, next }: Page<Row>, present: (row: Row) => Item): List<Item> {
  return {
    data: rows.map((row) => present(row)),
    nextCursor: next ? Buffer.from(JSON.stringify(next)).toString('base64url') : null,
  };
}
