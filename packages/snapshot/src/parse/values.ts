// Addresses and numbers in the one spelling that the wire format allows.
import { isIP } from 'node:net';
import type { IpFamily } from '../wire/index.ts';
import { IncompleteError, ParseError } from './errors.ts';
import { textOf } from './json.ts';

const QUOTED_LENGTH = 30;
const MAX_PORT = 65_535;

const MASKED_IPV4 = /^(?:(?:[\dx*#?]{1,3}|[a-z]|y{2,3}|z{2,3})\.){3}(?:[\dx*#?]{1,3}|[a-z]|y{2,3}|z{2,3})$/i;
const MASKED_GROUPS = /^[\da-f:.-]*[x*#?][\da-fx*#?:.-]*$/i;
const PLACEHOLDER = /^[<[{$]|redact|mask|hidden|censor|removed|(?:^|[_.-])(?:ip|ipv[46]|addr|address)(?:$|[_.\d-])/i;

/** `x.x.x.x`, `1.2.xxx.xxx`, `2001:db8:xxxx::1`, `***`, `<redacted>`, `PUBLIC_IP`… */
function isMasked(word: string): boolean {
  if (PLACEHOLDER.test(word)) return true;
  if (MASKED_IPV4.test(word)) return /[^\d.]/.test(word);
  return MASKED_GROUPS.test(word) && /[:.-]|^[x*#?]{3,}$/i.test(word);
}

/** For free text, where only the unmistakable masks count. */
export function containsMask(text: string): boolean {
  const suspects = text.match(/[\w*#?.:]+/g) ?? [];
  const isMaskedAddress = (word: string): boolean => {
    const host = word.replace(/:\d{1,5}$/, '');
    if (MASKED_IPV4.test(host)) return /[^\d.]/.test(host);
    return /^\*{3,}$|^x{3,}$/i.test(host) || (word.split(':').length > 2 && MASKED_GROUPS.test(word));
  };
  return /<[\w -]{2,30}>|redacted/i.test(text) || suspects.some(isMaskedAddress);
}

export function maskedError(): IncompleteError {
  return new IncompleteError('an address is masked');
}

function invalid(word: string | undefined, what: string): ParseError {
  if (!word) return new ParseError(`${what} is missing`);
  if (word.length > QUOTED_LENGTH) return new ParseError(`a long word is not ${what}`);
  return Object.assign(new ParseError(`${JSON.stringify(word)} is not ${what}`), { word });
}

function badAddress(word: string | undefined, what: string): ParseError {
  return word && isMasked(word) ? maskedError() : invalid(word, what);
}

export function familyOf(address: string): IpFamily {
  return address.includes(':') ? 6 : 4;
}

export function bitsOf(address: string): number {
  return familyOf(address) === 4 ? 32 : 128;
}

export function toAddress(value: unknown): string {
  const word = textOf(value);
  const [address = ''] = word?.split('%', 1) ?? [];
  const family = isIP(address);
  if (family === 0) throw badAddress(word, 'an IP address');
  return family === 4 ? address : new URL(`http://[${address}]`).hostname.slice(1, -1);
}

export function toPrefixLength(value: unknown, address: string): number {
  if (/^[x*]+$/i.test(textOf(value) ?? '')) throw maskedError();
  return toInteger(value, 'a prefix length', bitsOf(address));
}

/** A bare address is a range of one. */
export function toCidr(value: unknown): string {
  const [base, ...length] = textOf(value)?.split('/') ?? [];
  const address = toAddress(base);
  return `${address}/${length.length === 0 ? bitsOf(address) : toPrefixLength(length.join('/'), address)}`;
}

export function isMac(word: string): boolean {
  return /^[\da-f]{2}(?:[:-][\da-f]{2}){5}$/i.test(word);
}

export function toMac(value: unknown): string {
  const word = textOf(value);
  if (!word || !isMac(word)) throw badAddress(word, 'a MAC address');
  return word.toLowerCase().replaceAll('-', ':');
}

export function toInteger(value: unknown, what = 'a number', max = Number.MAX_SAFE_INTEGER): number {
  const word = textOf(value);
  if (!word || !/^(?:\d+|0x[\da-f]+)$/i.test(word) || Number(word) > max) throw invalid(word, what);
  return Number(word);
}

export function toPort(value: unknown): number {
  return toInteger(value, 'a port', MAX_PORT);
}

/** `10.0.0.1:53`, `[fd00::1]:53` or `:::53`, split with neither half checked. */
export function splitEndpoint(word: string): { host: string; port: string } {
  const colon = word.lastIndexOf(':');
  if (colon < 0) throw badAddress(word, 'an address with a port');
  const host = word.slice(0, colon);
  return { host: host.includes(':') ? host.replace(/[[\]]/g, '') : host, port: word.slice(colon + 1) };
}

export function toEndpoint(word: string): { address: string; port: number } {
  const { host, port } = splitEndpoint(word);
  return { address: toAddress(host), port: toPort(port) };
}

/** Converts a value that may be absent. */
export function optional<Result>(convert: (value: unknown) => Result, value: unknown): Result | undefined {
  return value === undefined || value === null || value === '' ? undefined : convert(value);
}
