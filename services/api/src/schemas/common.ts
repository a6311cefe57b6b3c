import { isUuid } from '@podpath/store';
import { z } from 'zod';

const MAX_LABELS = 64;

/** A time in a reply. */
export const timestamp = z.iso.datetime();

export function toTimestamp(time: number): string;
export function toTimestamp(time: number | null): string | null;
export function toTimestamp(time: number | null): string | null {
  return time === null ? null : new Date(time).toISOString();
}

const TIME_FORMAT = 'Expected an RFC 3339 time with its zone, such as 2026-03-01T09:30:00Z';

/** A time in a request, read as Unix milliseconds. In a query string, an unescaped `+` arrives as a space. */
export const timeInput = z
  .string(TIME_FORMAT)
  .overwrite((text) => text.replace(/ (?=\d\d:\d\d$)/, '+'))
  .check(z.iso.datetime({ offset: true, error: TIME_FORMAT }))
  .transform((text) => Date.parse(text))
  .refine((time) => time >= 0 && time < Date.UTC(9999), 'Expected a time between the years 1970 and 9999');

/** A name that may stand in a URL in place of an id. */
export const resourceName = z
  .string()
  .regex(
    /^[A-Za-z0-9_][\w.:@-]{0,127}$/,
    'Expected up to 128 letters, digits and _ . : @ -, starting with a letter or a digit',
  )
  .refine((name) => !isUuid(name), 'A name may not look like an id');

/** A name that is only ever shown. */
export const displayName = z.string().trim().min(1).max(128);

export const labelKey = z
  .string()
  .regex(/^[A-Za-z0-9][\w./-]{0,316}$/, 'Expected a label key, such as env or example.com/team');

export const labels = z
  .record(labelKey, z.string().max(256))
  .refine((value) => Object.keys(value).length <= MAX_LABELS, `The limit is ${MAX_LABELS} labels`);

export const someLabels = labels.refine((value) => Object.keys(value).length > 0, 'Give a label, or leave this out');

export const idParams = z.object({ id: z.string().max(256) });
export const clusterParams = z.object({ cluster: z.string().max(256).describe("The cluster's id or name.") });

export const actor = z
  .object({
    type: z.enum(['key', 'person', 'operator', 'system']),
    id: z.string().optional(),
    name: z.string().optional(),
  })
  .meta({ id: 'Actor' });

export const atQuery = z.object({ at: timeInput.optional().describe('A past time. The default is now.') });

export const tokenHash = z
  .string()
  .regex(/^[0-9a-fA-F]{64}$/, "Expected the token's SHA-256, as 64 hex digits")
  .toLowerCase()
  .describe("The hex SHA-256 of the caller's own token, which then never reaches podpath until a reporter uses it.");
