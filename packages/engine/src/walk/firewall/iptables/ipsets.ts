import type { IpSet } from '@podpath/snapshot/wire';
import { memoize } from '../../../view/memo.ts';
import { hasPorts, type Packet } from '../../packet.ts';
import { addressNumber, addressRange, isProtocol, parseNumber, parseRange, portWithin, within } from '../../ranges.ts';
import { all, every, some, type Truth } from '../../truth.ts';

interface Members {
  /** Those that start with a single address, by that address. kube-proxy's sets have one for each service port. */
  byAddress: Map<bigint, string[][]>;
  others: string[][];
  exceptions: string[][];
}

const membersOf = memoize((set: IpSet): Members => {
  const members: Members = { byAddress: new Map(), others: [], exceptions: [] };
  for (const member of set.members) {
    const [value = '', ...flags] = member.split(' ');
    const parts = value.split(',');
    const address = addressNumber(parts[0] ?? '');
    if (flags.includes('nomatch')) members.exceptions.push(parts);
    else if (address === undefined) members.others.push(parts);
    else if (members.byAddress.has(address)) members.byAddress.get(address)?.push(parts);
    else members.byAddress.set(address, [parts]);
  }
  return members;
});

function partMatches(dimension: string | undefined, part: string, side: string | undefined, packet: Packet): Truth {
  const isSource = side === 'src';
  if (dimension === 'ip' || dimension === 'net') {
    return within(addressRange(part), addressNumber(isSource ? packet.source : packet.destination));
  }
  if (dimension !== 'port') return 'unknown';
  const [port = '', protocol] = part.split(':').reverse();
  const sameProtocol = protocol === undefined ? hasPorts(packet) : isProtocol(protocol, packet);
  if (!hasPorts(packet)) return all(sameProtocol, 'unknown');
  return all(
    sameProtocol,
    portWithin(parseRange(port, parseNumber), isSource ? packet.sourcePort : packet.destinationPort),
  );
}

/** `sides` says, for each of the set's dimensions, whether the packet's `src` or `dst` is looked up. */
export function ipsetContains(set: IpSet | undefined, sides: readonly string[], packet: Packet): Truth {
  if (!set) return 'unknown';
  const dimensions = set.type.replace(/^\w+:/, '').split(',');
  if (sides.length < dimensions.length) return false;
  const { byAddress, others, exceptions } = membersOf(set);
  const matches = (parts: string[]): Truth =>
    every(parts, (part, index) => partMatches(dimensions[index], part, sides[index], packet));
  if (some(exceptions, matches) !== false) return 'unknown';
  const address = addressNumber(sides[0] === 'src' ? packet.source : packet.destination);
  return some([...(byAddress.get(address ?? -1n) ?? []), ...others], matches);
}
