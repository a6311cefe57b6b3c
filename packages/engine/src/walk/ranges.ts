// Addresses, ports and protocols as numbers, so that every kind of rule compares them in one way.
import { ADDRESS_BITS, type Cidr, parseCidr } from '../view/ip.ts';
import type { Truth } from './truth.ts';

export interface Range {
  low: bigint;
  high: bigint;
}

/** Keeps IPv6 addresses apart from IPv4 ones. */
const IPV6_TAG = 1n << 128n;

function firstOf({ family, value }: Cidr): bigint {
  return family === 6 ? value | IPV6_TAG : value;
}

export function addressNumber(text: string): bigint | undefined {
  const address = text === '' || text.includes('/') ? undefined : parseCidr(text);
  return address && firstOf(address);
}

export function parseNumber(text: string): bigint | undefined {
  return /^(0x[\da-f]+|\d+)$/i.test(text) ? BigInt(text) : undefined;
}

/** One value, or `low-high`. */
export function parseRange(text: string, parse: (text: string) => bigint | undefined): Range | undefined {
  const single = parse(text);
  if (single !== undefined) return { low: single, high: single };
  const [low, high, extra] = text.split('-', 3).map(parse);
  return low === undefined || high === undefined || extra !== undefined ? undefined : { low, high };
}

/** An address, a CIDR or `low-high`. */
export function addressRange(text: string): Range | undefined {
  const cidr = parseCidr(text);
  if (!cidr) return parseRange(text, addressNumber);
  const low = firstOf(cidr);
  return { low, high: low + (1n << BigInt(ADDRESS_BITS[cidr.family] - cidr.length)) - 1n };
}

export function within(range: Range | undefined, value: bigint | undefined): Truth {
  if (!range || value === undefined) return 'unknown';
  return range.low <= value && value <= range.high;
}

/** Linux's default range for the ports that it picks. */
const EPHEMERAL: Range = { low: 32768n, high: 60999n };
/** A rule about this few of those ports is about some daemon, and all but never meets a picked one. */
const NEGLIGIBLE_PORTS = 256n;

/** An absent port is one that the kernel picks. */
export function portWithin(range: Range | undefined, port: number | undefined): Truth {
  if (port !== undefined) return within(range, BigInt(port));
  if (!range) return 'unknown';
  if (range.low <= EPHEMERAL.low && range.high >= EPHEMERAL.high) return true;
  const low = range.low > EPHEMERAL.low ? range.low : EPHEMERAL.low;
  const high = range.high < EPHEMERAL.high ? range.high : EPHEMERAL.high;
  return high - low < NEGLIGIBLE_PORTS ? false : 'unknown';
}

const PROTOCOL_NUMBERS = new Map(
  Object.entries({
    icmp: 1,
    igmp: 2,
    ipencap: 4,
    ipip: 4,
    ipv4: 4,
    tcp: 6,
    udp: 17,
    dccp: 33,
    ipv6: 41,
    gre: 47,
    esp: 50,
    ah: 51,
    icmpv6: 58,
    'ipv6-icmp': 58,
    ospf: 89,
    pim: 103,
    comp: 108,
    vrrp: 112,
    sctp: 132,
    udplite: 136,
  }),
);

export function protocolNumber(text: string): bigint | undefined {
  const known = PROTOCOL_NUMBERS.get(text.toLowerCase());
  return known === undefined ? parseNumber(text) : BigInt(known);
}

export function protocolOf({ protocol, family }: { protocol: string; family: number }): bigint | undefined {
  return protocolNumber(protocol === 'icmp' && family === 6 ? 'icmpv6' : protocol);
}

export function isProtocol(text: string, packet: { protocol: string; family: number }): Truth {
  return within(parseRange(text, protocolNumber), protocolOf(packet));
}
