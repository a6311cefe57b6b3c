// The parts of a packet that a rule can name, such as `ip saddr` or `ct state`.
import type { IpFamily } from '@podpath/snapshot/wire';
import { connectionState, isTranslated } from '../../conntrack.ts';
import { hasPorts, type Packet, type Tuple } from '../../packet.ts';
import { addressNumber, protocolOf } from '../../ranges.ts';
import { icmpTypeOf, type Surroundings, tcpFlagsOf } from '../rule.ts';
import {
  ABSENT,
  ADDRESS,
  CT_STATE,
  CT_STATUS,
  type Datatype,
  DEVICE,
  EPHEMERAL_PORT,
  ICMP_TYPE,
  ICMPV6_TYPE,
  NUMBER,
  PORT,
  PROTOCOL,
  RANDOM,
  TCP_FLAG,
  UNKNOWN,
  type Value,
  WORD,
} from './datatypes.ts';
import type { Words } from './tokens.ts';

export interface Selector {
  /** As written, for the selectors that a statement can also set. */
  name?: string;
  type: Datatype;
  /** The numbers that a random selector can give. */
  draws?: { first: number; count: number };
  read(packet: Packet, around: Surroundings): Value;
}

type Fields = Record<string, Selector>;
type TupleOf = (packet: Packet) => Tuple | undefined;

const field = (type: Datatype, read: Selector['read']): Selector => ({ type, read });
const UNREADABLE = field(NUMBER, () => UNKNOWN);

function addresses(tupleOf: TupleOf): Fields {
  const read = (side: 'source' | 'destination'): Selector =>
    field(ADDRESS, (packet) => addressNumber(tupleOf(packet)?.[side] ?? '') ?? UNKNOWN);
  return { saddr: read('source'), daddr: read('destination') };
}

function port(tupleOf: TupleOf, side: 'sourcePort' | 'destinationPort'): Selector {
  return field(PORT, (packet) => {
    const number = tupleOf(packet)?.[side];
    if (number !== undefined) return BigInt(number);
    // `th` reads other protocols' bytes as if they were ports, which all but never equal a rule's.
    return EPHEMERAL_PORT;
  });
}

function statusOf({ connection }: Packet): bigint {
  if (!connection) return 0n;
  const answered = connection.answered ? 2n : 0n;
  return (
    answered | (isTranslated(connection, 'source') ? 16n : 0n) | (isTranslated(connection, 'destination') ? 32n : 0n)
  );
}

const itself: TupleOf = (packet) => packet;
const PORTS = { sport: port(itself, 'sourcePort'), dport: port(itself, 'destinationPort') };
const PROTOCOL_FIELD = field(PROTOCOL, (packet) => protocolOf(packet) ?? UNKNOWN);
const ETHER_TYPE = field(WORD, (packet) => (packet.family === 4 ? 'ip' : 'ip6'));
const IN_DEVICE = field(DEVICE, (_packet, around) => around.inDevice ?? UNKNOWN);
const OUT_DEVICE = field(DEVICE, (_packet, around) => around.outDevice ?? UNKNOWN);
const META: Fields = {
  mark: field(NUMBER, (packet) => BigInt(packet.mark)),
  l4proto: PROTOCOL_FIELD,
  nfproto: field(WORD, (packet) => `ipv${packet.family}`),
  protocol: ETHER_TYPE,
  pkttype: field(WORD, () => 'host'),
  iifname: IN_DEVICE,
  oifname: OUT_DEVICE,
  iif: IN_DEVICE,
  oif: OUT_DEVICE,
};

interface Header {
  present(packet: Packet): boolean;
  fields: Fields;
}

const ofFamily =
  (family: IpFamily) =>
  (packet: Packet): boolean =>
    packet.family === family;
const ofProtocol =
  (protocol: string, family?: IpFamily) =>
  (packet: Packet): boolean =>
    packet.protocol === protocol && (family ?? packet.family) === packet.family;
const icmpFields = (type: Datatype): Fields => ({
  type: field(type, (packet) => BigInt(icmpTypeOf(packet))),
  code: field(NUMBER, () => 0n),
});
const isTracked = (packet: Packet): boolean => packet.connection !== undefined;
const NEVER: Header = { present: () => false, fields: {} };

const HEADERS = new Map<string, Header>([
  ['meta', { present: () => true, fields: META }],
  ['ether', { present: () => true, fields: { type: ETHER_TYPE } }],
  ['ip', { present: ofFamily(4), fields: { ...addresses(itself), protocol: PROTOCOL_FIELD } }],
  ['ip6', { present: ofFamily(6), fields: { ...addresses(itself), nexthdr: PROTOCOL_FIELD } }],
  [
    'tcp',
    {
      present: ofProtocol('tcp'),
      fields: { ...PORTS, flags: field(TCP_FLAG, (packet) => BigInt(tcpFlagsOf(packet))) },
    },
  ],
  ['udp', { present: ofProtocol('udp'), fields: PORTS }],
  ['sctp', { present: ofProtocol('sctp'), fields: PORTS }],
  ['th', { present: () => true, fields: PORTS }],
  ['icmp', { present: ofProtocol('icmp', 4), fields: icmpFields(ICMP_TYPE) }],
  ['icmpv6', { present: ofProtocol('icmp', 6), fields: icmpFields(ICMPV6_TYPE) }],
  ...['arp', 'igmp', 'esp', 'ah', 'dccp', 'udplite', 'frag', 'hbh'].map((name): [string, Header] => [name, NEVER]),
]);

const CONNECTION_FIELDS: Fields = {
  mark: field(NUMBER, (packet) => BigInt(packet.connection?.mark ?? 0)),
  status: field(CT_STATUS, statusOf),
  direction: field(WORD, (packet) => (packet.isReply ? 'reply' : 'original')),
  protocol: PROTOCOL_FIELD,
};

function fieldOf({ present, fields }: Header, name: string): Selector {
  const { type, read } = (Object.hasOwn(fields, name) && fields[name]) || UNREADABLE;
  return field(type, (packet, around) => (present(packet) ? read(packet, around) : ABSENT));
}

function readConnection(words: Words): Selector {
  if (words.take('state')) return field(CT_STATE, (packet) => CT_STATE.parse(connectionState(packet)) ?? UNKNOWN);
  const direction = words.take('original', 'reply');
  if (!direction) {
    const name = words.next();
    if (name === 'count') words.take('over');
    return { ...fieldOf({ present: isTracked, fields: CONNECTION_FIELDS }, name), name: `ct ${name}` };
  }
  const tupleOf: TupleOf = ({ connection }) => (direction === 'reply' ? connection?.reply : connection?.original);
  const family = HEADERS.get(words.take('ip', 'ip6') ?? '');
  const name = words.next();
  const present = (packet: Packet): boolean =>
    isTracked(packet) && (family?.present(packet) ?? true) && (hasPorts(packet) || !name.startsWith('proto-'));
  const ports = { 'proto-src': port(tupleOf, 'sourcePort'), 'proto-dst': port(tupleOf, 'destinationPort') };
  return fieldOf({ present, fields: { ...addresses(tupleOf), ...ports, protocol: PROTOCOL_FIELD } }, name);
}

function readFib(words: Words): Selector {
  const keys = words.concatenation();
  const result = words.next();
  const side = keys.includes('saddr') ? 'source' : 'destination';
  if (result === 'type') {
    return field(WORD, (packet, around) => {
      const device = keys.includes('iif') ? around.inDevice : keys.includes('oif') ? around.outDevice : undefined;
      return around.addressType(packet[side], device) ?? UNKNOWN;
    });
  }
  // The result is a device's index, which only a test for none can do without.
  const asksIfMissing = ['missing', 'exists', '0'].includes(words.peek(words.peek() === '!=' ? 1 : 0));
  if (side === 'destination' || !asksIfMissing) return UNREADABLE;
  return field(NUMBER, (packet, around) => {
    const found = around.routesBack(packet, { strict: keys.includes('iif'), useMark: keys.includes('mark') });
    return typeof found === 'boolean' ? BigInt(found) : UNKNOWN;
  });
}

/** `numgen random mod N`, and the hashes that serve the same end. */
function readGenerator(words: Words): Selector {
  while (!words.done && words.next() !== 'mod');
  const modulus = Number(words.next());
  if (words.take('seed')) words.next();
  const first = words.take('offset') ? Number(words.next()) : 0;
  return { ...field(NUMBER, () => RANDOM), draws: { first, count: modulus } };
}

/** Reads a selector, or takes nothing if none is next. */
export function readSelector(words: Words): Selector | undefined {
  if (words.take('ct')) return readConnection(words);
  if (words.take('fib')) return readFib(words);
  if (words.take('numgen', 'jhash', 'symhash')) return readGenerator(words);
  const headerName = Object.hasOwn(META, words.peek()) ? 'meta' : words.take(...HEADERS.keys());
  const header = HEADERS.get(headerName ?? '');
  if (!header) return undefined;
  const name = words.next();
  if (name === 'option' && words.next() && !['exists', 'missing'].includes(words.peek())) words.next();
  return { ...fieldOf(header, name), name: `${headerName} ${name}` };
}
