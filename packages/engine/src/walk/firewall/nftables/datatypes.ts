// How each kind of nftables value is written, and compared with a packet's.
import {
  addressNumber,
  addressRange,
  parseNumber,
  parseRange,
  portWithin,
  protocolNumber,
  type Range,
  within,
} from '../../ranges.ts';
import type { Truth } from '../../truth.ts';
import { deviceMatches, TCP_FLAGS } from '../rule.ts';
import { unquoted } from './tokens.ts';

/** Values that no constant equals. A packet without the field fails the match, even a negated one. */
export const ABSENT = Symbol('absent');
export const UNKNOWN = Symbol('unknown');
export const RANDOM = Symbol('random');
export const EPHEMERAL_PORT = Symbol('ephemeral port');

export type Value = bigint | string | typeof ABSENT | typeof UNKNOWN | typeof RANDOM | typeof EPHEMERAL_PORT;

export interface Datatype {
  name: string;
  /** The one value that the text stands for; undefined for a range, a wildcard or an unknown word. */
  parse(text: string): bigint | string | undefined;
  range?(text: string): Range | undefined;
  /** Without an operator, a match on flags asks whether any of them is set. */
  isFlags?: true;
}

function symbolic(name: string, symbols: Record<string, number>): Datatype {
  const parse = (text: string): bigint | undefined =>
    Object.hasOwn(symbols, text) ? BigInt(symbols[text] ?? 0) : parseNumber(text);
  return { name, parse, range: (text) => parseRange(text, parse) };
}

function flags(name: string, bits: Record<string, number>): Datatype {
  const flag = symbolic(name, bits).parse;
  const parse = (text: string): bigint | undefined => {
    const values = text.split(/[,|]/).map((word) => flag(word.replace(/[()\s]/g, '')));
    return values.every((value) => typeof value === 'bigint') ? values.reduce((sum, value) => sum | value) : undefined;
  };
  return { name, parse, isFlags: true };
}

/** The walk's ICMP packets are echoes, so any other named type is just a different one. */
function icmpType(name: string, request: number, reply: number): Datatype {
  const echoes = symbolic(name, { 'echo-request': request, 'echo-reply': reply });
  return { ...echoes, parse: (text) => echoes.parse(text) ?? (/^[a-z][\w-]*$/.test(text) ? text : undefined) };
}

export const NUMBER = symbolic('number', { missing: 0, exists: 1 });
export const ADDRESS: Datatype = { name: 'address', parse: addressNumber, range: addressRange };
/** Releases before 0.9.1 print the names of ports. */
export const PORT = symbolic('port', { ssh: 22, domain: 53, bootps: 67, bootpc: 68, http: 80, bgp: 179, https: 443 });
export const PROTOCOL: Datatype = { name: 'protocol', parse: protocolNumber };
export const WORD: Datatype = { name: 'word', parse: unquoted };
export const DEVICE: Datatype = { name: 'device', parse: (text) => (text.includes('*') ? undefined : unquoted(text)) };
export const CT_STATE = flags('state', { invalid: 1, established: 2, related: 4, new: 8, untracked: 64 });
/** The other status bits are left out, so that a rule which names one is unknown. */
export const CT_STATUS = flags('status', { 'seen-reply': 2, snat: 16, dnat: 32 });
export const TCP_FLAG = flags('tcp flags', Object.fromEntries(TCP_FLAGS));
export const ICMP_TYPE = icmpType('icmp', 8, 0);
export const ICMPV6_TYPE = icmpType('icmpv6', 128, 129);

export type Pattern = (value: Value) => Truth;

export function rangePattern(range: Range | undefined): Pattern {
  return (value) => {
    if (value === EPHEMERAL_PORT) return portWithin(range, undefined);
    if (value === RANDOM) return 'random';
    return within(range, typeof value === 'bigint' ? value : undefined);
  };
}

export function compilePattern(type: Datatype, text: string): Pattern {
  if (type === DEVICE) {
    return (value) => deviceMatches(unquoted(text), '*', typeof value === 'string' ? value : undefined);
  }
  const constant = type.parse(text);
  if (typeof constant === 'string') return (value) => (value === UNKNOWN ? 'unknown' : value === constant);
  return rangePattern(constant === undefined ? type.range?.(text) : { low: constant, high: constant });
}
