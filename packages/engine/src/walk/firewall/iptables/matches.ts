import { connectionState, isTranslated } from '../../conntrack.ts';
import type { Connection, Packet } from '../../packet.ts';
import {
  addressNumber,
  addressRange,
  isProtocol,
  parseNumber,
  parseRange,
  portWithin,
  type Range,
  within,
} from '../../ranges.ts';
import { not, some, type Truth } from '../../truth.ts';
import { always, deviceMatches, icmpTypeOf, type Match, type Surroundings, TCP_FLAGS, tcpFlagsOf } from '../rule.ts';
import { ipsetContains } from './ipsets.ts';
import { hasOption, type Option, optionValue, readMark } from './syntax.ts';

/** Compiles one option, given its values and all the options of its module. */
type OptionMatch = (values: string[], siblings: readonly Option[]) => Match;
type Read<Value> = (packet: Packet) => Value;

const UNKNOWN = always('unknown' as const);
/** An option that only qualifies another, or does not bear on the verdict. */
const ignored: OptionMatch = () => always(true);

function colonRange(text: string): Range | undefined {
  return parseRange(text.replace(/^:/, '0:').replace(/:$/, ':65535').replace(':', '-'), parseNumber);
}

function address(read: Read<string | undefined>): OptionMatch {
  return ([text = '']) => {
    const range = addressRange(text);
    return (packet) => within(range, addressNumber(read(packet) ?? ''));
  };
}

function ports(...reads: Read<number | undefined>[]): OptionMatch {
  return ([text = '']) => {
    const ranges = text.split(',').map(colonRange);
    return (packet) => some(ranges, (range) => some(reads, (read) => portWithin(range, read(packet))));
  };
}

function mark(read: Read<number | undefined>): OptionMatch {
  return ([text = '']) => {
    const wanted = readMark(text);
    return (packet) => {
      const actual = read(packet);
      return wanted && actual !== undefined ? (actual & wanted.mask) >>> 0 === wanted.value : 'unknown';
    };
  };
}

function oneOf(holds: (word: string, packet: Packet, around: Surroundings) => Truth): OptionMatch {
  return ([text = '']) => {
    const words = text.toLowerCase().split(',');
    return (packet, around) => some(words, (word) => holds(word, packet, around));
  };
}

function addressType(side: 'source' | 'destination'): OptionMatch {
  return (values, siblings) => {
    const limitedTo = (around: Surroundings): string | undefined => {
      if (hasOption(siblings, '--limit-iface-in')) return around.inDevice;
      return hasOption(siblings, '--limit-iface-out') ? around.outDevice : undefined;
    };
    return oneOf((word, packet, around) => {
      const type = around.addressType(packet[side], limitedTo(around));
      return type === undefined ? 'unknown' : type === word;
    })(values, siblings);
  };
}

const state = oneOf((word, packet) => {
  if (word !== 'snat' && word !== 'dnat') return connectionState(packet) === word;
  return packet.connection !== undefined && isTranslated(packet.connection, word === 'snat' ? 'source' : 'destination');
});

function tcpFlags([mask = '', set = '']: string[]): Match {
  const bits = (names: string): number =>
    names === 'ALL' ? 0x3f : names.split(',').reduce((sum, name) => sum | (TCP_FLAGS.get(name.toLowerCase()) ?? 0), 0);
  return (packet) => (tcpFlagsOf(packet) & bits(mask)) === bits(set);
}

function icmpType([text = '']: string[]): Match {
  if (text === 'any' || text === '255') return always(true);
  const type = parseRange(text.replace(/\/0$/, ''), parseNumber);
  return /^\d+\/[1-9]/.test(text) ? always(false) : (packet) => within(type, BigInt(icmpTypeOf(packet)));
}

function bridgePort(crossing: (around: Surroundings) => boolean): OptionMatch {
  // The names of a bridge's ports are not tied to pods by any fact.
  return () => (_packet, around) => (crossing(around) ? 'unknown' : false);
}

const original = (packet: Packet): Connection['original'] | undefined => packet.connection?.original;
const sourcePort = ports((packet) => packet.sourcePort);
const destinationPort = ports((packet) => packet.destinationPort);
const transport = { '--sport': sourcePort, '--dport': destinationPort };

const MODULES: Record<string, Record<string, OptionMatch>> = {
  '': {
    '-s': address((packet) => packet.source),
    '-d': address((packet) => packet.destination),
    '-i':
      ([name = '']) =>
      (_packet, around) =>
        deviceMatches(name, '+', around.inDevice),
    '-o':
      ([name = '']) =>
      (_packet, around) =>
        deviceMatches(name, '+', around.outDevice),
    '-p': ([name = '']) => (name === 'all' || name === '0' ? always(true) : (packet) => isProtocol(name, packet)),
    '-f': () => always(false),
  },
  tcp: { ...transport, '--tcp-flags': tcpFlags, '--syn': () => tcpFlags(['FIN,SYN,RST,ACK', 'SYN']) },
  udp: transport,
  sctp: transport,
  icmp: { '--icmp-type': icmpType },
  icmp6: { '--icmpv6-type': icmpType },
  multiport: {
    '--sports': sourcePort,
    '--dports': destinationPort,
    '--ports': ports(
      (packet) => packet.sourcePort,
      (packet) => packet.destinationPort,
    ),
  },
  iprange: {
    '--src-range': address((packet) => packet.source),
    '--dst-range': address((packet) => packet.destination),
  },
  comment: { '--comment': ignored },
  nfacct: { '--nfacct-name': ignored },
  mark: { '--mark': mark((packet) => packet.mark) },
  connmark: { '--mark': mark((packet) => packet.connection?.mark) },
  state: { '--state': state },
  conntrack: {
    '--ctstate': state,
    '--ctproto': oneOf(isProtocol),
    '--ctdir': oneOf((word, packet) => (packet.connection ? (word === 'reply') === packet.isReply : 'unknown')),
    '--ctorigsrc': address((packet) => original(packet)?.source),
    '--ctorigdst': address((packet) => original(packet)?.destination),
    '--ctorigsrcport': ports((packet) => original(packet)?.sourcePort),
    '--ctorigdstport': ports((packet) => original(packet)?.destinationPort),
  },
  addrtype: {
    '--src-type': addressType('source'),
    '--dst-type': addressType('destination'),
    '--limit-iface-in': ignored,
    '--limit-iface-out': ignored,
  },
  set: {
    '--match-set':
      ([name = '', sides = '']) =>
      (packet, around) =>
        ipsetContains(around.ipset(name), sides.split(','), packet),
  },
  physdev: {
    '--physdev-is-bridged': () => (_packet, around) => around.bridge === 'crossed',
    '--physdev-is-out': () => (_packet, around) => around.bridge === 'crossed',
    '--physdev-is-in': () => (_packet, around) => around.bridge !== undefined,
    '--physdev-in': bridgePort((around) => around.bridge !== undefined),
    '--physdev-out': bridgePort((around) => around.bridge === 'crossed'),
  },
  pkttype: { '--pkt-type': oneOf((word) => word === 'unicast' || word === 'host') },
  ipvs: { '--ipvs': () => (packet) => packet.connection?.ipvs === true },
};

/** Modules that are judged as a whole. */
function compileWhole(module: string, options: readonly Option[]): Match | undefined {
  switch (module) {
    case 'statistic': {
      const isCertain = Number(optionValue(options, '--probability')) >= 1 && !options.some(({ negated }) => negated);
      return always(isCertain || 'random');
    }
    case 'recent':
      return always(options.some(({ name, negated }) => name === '--set' && !negated) || 'random');
    case 'rpfilter': {
      const check = { strict: !hasOption(options, '--loose'), useMark: hasOption(options, '--validmark') };
      const isInverted = hasOption(options, '--invert');
      return (packet, around) =>
        isInverted ? not(around.routesBack(packet, check)) : around.routesBack(packet, check);
    }
    // The packets that the walk follows have no IPv6 extension headers.
    case 'rt':
    case 'frag':
    case 'hbh':
      return always(false);
    default:
      return undefined;
  }
}

/** With no connection, these fail whether or not they are negated. */
function precondition(module: string, options: readonly Option[]): Match[] {
  const needsConnection =
    module === 'connmark' || (module === 'conntrack' && !options.some(({ name }) => name === '--ctstate'));
  return needsConnection ? [(packet) => packet.connection !== undefined] : [];
}

export function compileMatch(module: string, options: readonly Option[]): Match[] {
  const whole = compileWhole(module, options);
  if (whole) return [whole];
  const known = Object.hasOwn(MODULES, module) ? MODULES[module] : undefined;
  if (!known) return [UNKNOWN];
  const tests = options.map(({ name, negated, values }): Match => {
    const match = known[name]?.(values, options) ?? UNKNOWN;
    return negated ? (packet, around) => not(match(packet, around)) : match;
  });
  return [...precondition(module, options), ...tests];
}
