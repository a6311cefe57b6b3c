import { isIP } from 'node:net';
import { z } from 'zod';
import { LIMITS } from './limits.ts';

/** Postgres stores neither a NUL nor half of a surrogate pair. */
export function isStorable(text: string): boolean {
  return !/[\0\p{Surrogate}]/u.test(text);
}

export const NOT_STORABLE = 'must not contain a NUL or a lone surrogate';

/** Pass it to `safeParse`. Describing each of a huge list's faults would take far more memory than the list. */
export const STOP_AT_FIRST_FAULT: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** Makes a check one that `STOP_AT_FIRST_FAULT` stops at, as it does at a wrong type. */
export function fatal(error: string): { error: string; abort: true } {
  return { error, abort: true };
}

function addressBits(text: string): number | undefined {
  const family = text.includes('%') ? 0 : isIP(text);
  if (family === 0) return undefined;
  return family === 4 ? 32 : 128;
}

export function isAddress(text: string): boolean {
  return addressBits(text) !== undefined;
}

export function fitsAddress(prefixLength: number, text: string): boolean {
  return prefixLength <= (addressBits(text) ?? -1);
}

function isCidr(text: string): boolean {
  const [, base = '', length] = /^([^/]+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  return fitsAddress(Number(length), base);
}

export function textUpTo(length: number): z.ZodString {
  return z.string().max(length).refine(isStorable, NOT_STORABLE);
}

export function dictionaryUpTo<Value extends z.ZodType>(
  size: number,
  key: z.ZodString,
  value: Value,
): z.ZodRecord<z.ZodString, Value> {
  return z.record(key, value).refine((record) => Object.keys(record).length <= size, `must have at most ${size} keys`);
}

export const text = z.string();
export const name = textUpTo(LIMITS.nameLength).min(1);
export const address = z.string().refine(isAddress, fatal('must be an IP address'));
export const cidr = z.string().refine(isCidr, fatal('must be an address range, such as 10.42.0.0/16'));
export const mac = z
  .string()
  .regex(/^[0-9a-f]{2}(:[0-9a-f]{2}){5}$/, fatal('must be a MAC in lower case, with colons'));
export const count = z.int().min(0);
export const port = count.max(65_535);
export const marker = z.literal(true).optional();
export const time = z.iso.datetime({ offset: true, error: 'must be an RFC 3339 time' });

/** The schema of each fact's entries. The compiler holds it to the wire types. */
export type EntrySchemas<Entries> = { [Name in keyof Entries]: z.ZodType<Entries[Name]> };
