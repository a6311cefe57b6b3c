// Documents are `json`, not `jsonb`: it keeps key order, and takes the NULs and lone surrogates that jsonb refuses.
import { customType } from 'drizzle-orm/pg-core';
import type { z } from 'zod';

/** A `timestamptz` that the code sees as Unix milliseconds, like every other time in podpath. */
export const instant = customType<{ data: number; driverData: string }>({
  dataType: () => 'timestamp (3) with time zone',
  toDriver: (time) => new Date(time).toISOString(),
  fromDriver: (text) => new Date(text).getTime(),
});

export const bytes = customType<{ data: Uint8Array }>({ dataType: () => 'bytea' });

/** Returns the value itself, with its order of keys and any fields that a newer release added. */
export function checkStored<Value>(schema: z.ZodType<Value>, what: string, value: unknown): Value {
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  if (issue) throw new Error(`the database holds a damaged ${[what, ...issue.path].join('.')}: ${issue.message}`);
  return value as Value;
}

function checkedColumn(dataType: 'json' | 'jsonb') {
  return <Value>(name: string, schema: z.ZodType<Value>) =>
    customType<{ data: Value; driverData: unknown }>({
      dataType: () => dataType,
      toDriver: (value) => JSON.stringify(value),
      fromDriver: (value) => checkStored(schema, name, value),
    })(name);
}

/** A `json` column that is checked against its schema whenever it is read. */
export const document = checkedColumn('json');

/** As `document`, but stored as `jsonb`, so that queries can look into it. */
export const searchableDocument = checkedColumn('jsonb');
