// Documents are `json`, not `jsonb`: it keeps key order, and takes the NULs and lone surrogates that jsonb refuses.
import { customType } from 'drizzle-orm/pg-core';

/** A `timestamptz` that the code sees as Unix milliseconds, like every other time in podpath. */
export const instant = customType<{ data: number; driverData: string }>({
  dataType: () => 'timestamp (3) with time zone',
  toDriver: (time) => new Date(time).toISOString(),
  fromDriver: (text) => new Date(text).getTime(),
});

export const bytes = customType<{ data: Uint8Array }>({ dataType: () => 'bytea' });
