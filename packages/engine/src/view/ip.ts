import type { IpFamily } from '@podpath/snapshot/wire';
import ipaddr from 'ipaddr.js';

export interface Ip {
  family: IpFamily;
  value: bigint;
}

/** `value` is the first address of the range. */
export interface Cidr extends Ip {
  length: number;
}

export const ADDRESS_BITS: Record<IpFamily, number> = { 4: 32, 6: 128 };

export function familyOf(addressOrCidr: string): IpFamily {
  return addressOrCidr.includes(':') ? 6 : 4;
}

/** Undefined for anything else than an address: annotations and config values are unchecked text. */
export function parseIp(text: string): Ip | undefined {
  const family = familyOf(text);
  const valid = family === 4 ? ipaddr.IPv4.isValidFourPartDecimal(text) : ipaddr.IPv6.isValid(text);
  if (!valid) return undefined;
  const bytes = (family === 4 ? ipaddr.IPv4 : ipaddr.IPv6).parse(text).toByteArray();
  return { family, value: bytes.reduce((value, byte) => (value << 8n) | BigInt(byte), 0n) };
}

export function formatIp({ family, value }: Ip): string {
  const count = ADDRESS_BITS[family] / 8;
  const bytes = Array.from({ length: count }, (_, index) => Number((value >> BigInt(8 * (count - 1 - index))) & 0xffn));
  return ipaddr.fromByteArray(bytes).toString();
}

export function maskTo({ family, value }: Ip, length: number): bigint {
  const hostBits = BigInt(ADDRESS_BITS[family] - length);
  return (value >> hostBits) << hostBits;
}

function readCidr(text: string): Cidr | undefined {
  const [address = '', lengthText, ...rest] = text.split('/');
  const ip = parseIp(address);
  if (!ip || rest.length > 0 || (lengthText !== undefined && !/^\d{1,3}$/.test(lengthText))) return undefined;
  const length = Number(lengthText ?? ADDRESS_BITS[ip.family]);
  return length > ADDRESS_BITS[ip.family] ? undefined : { family: ip.family, value: maskTo(ip, length), length };
}

// The same few thousand ranges are read on every node, and parsing them is most of the cost of comparing them.
const PARSED_LIMIT = 100_000;
const parsed = new Map<string, Cidr>();

/** A bare address counts as a range of one. */
export function parseCidr(text: string): Cidr | undefined {
  const known = parsed.get(text);
  if (known) return known;
  const cidr = readCidr(text);
  if (parsed.size >= PARSED_LIMIT) parsed.clear();
  if (cidr) parsed.set(text, cidr);
  return cidr;
}

/** Whether the range holds the whole of an address or another range. False if either is unreadable. */
export function contains(range: string, addressOrRange: string): boolean {
  const outer = parseCidr(range);
  const inner = parseCidr(addressOrRange);
  if (!outer || !inner || outer.family !== inner.family) return false;
  return outer.length <= inner.length && maskTo(inner, outer.length) === outer.value;
}

/** Finds the first of many items whose range holds an address, in one step for each prefix length in use. */
export function rangeFinder<Item extends { range: string }>(
  items: readonly Item[],
): (address: string) => Item | undefined {
  const byPrefix = new Map<string, { family: IpFamily; length: number; byStart: Map<bigint, number> }>();
  for (const [index, { range }] of items.entries()) {
    const cidr = parseCidr(range);
    if (!cidr) continue;
    const { family, length, value } = cidr;
    const alike = byPrefix.get(`${family}/${length}`) ?? { family, length, byStart: new Map() };
    byPrefix.set(`${family}/${length}`, alike);
    if (!alike.byStart.has(value)) alike.byStart.set(value, index);
  }
  return (address) => {
    const ip = parseCidr(address);
    const found = [...byPrefix.values()].map(({ family, length, byStart }) =>
      ip?.family === family && length <= ip.length ? byStart.get(maskTo(ip, length)) : undefined,
    );
    return items[Math.min(...found.filter((index) => index !== undefined))];
  };
}

export function overlaps(a: string, b: string): boolean {
  return contains(a, b) || contains(b, a);
}

/** `10.1.2.3/24` gives `10.1.2.0/24`. */
export function networkOf(range: string): string | undefined {
  const cidr = parseCidr(range);
  return cidr && `${formatIp(cidr)}/${cidr.length}`;
}

/** The range's first address plus an offset. */
export function addressIn(range: string, offset = 0): string | undefined {
  const cidr = parseCidr(range);
  return cidr && formatIp({ family: cidr.family, value: cidr.value + BigInt(offset) });
}

const PRIVATE_RANGES = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fc00::/7'];
const LOCAL_RANGES = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/3', '::/127', 'fe80::/10', 'ff00::/8'];

export function isPrivate(address: string): boolean {
  return PRIVATE_RANGES.some((range) => contains(range, address));
}

/** Whether another machine could send to it: not loopback, link-local or multicast. */
export function isRoutable(address: string): boolean {
  return parseCidr(address) !== undefined && !LOCAL_RANGES.some((range) => contains(range, address));
}

/** Documentation ranges count, since they stand in for public addresses in pasted output. */
export function isPublic(address: string): boolean {
  return isRoutable(address) && !isPrivate(address);
}
