import type { Direction, Headers } from './types.ts';

export type Tuple = Pick<Headers, 'protocol' | 'source' | 'destination' | 'sourcePort' | 'destinationPort'>;
export type NatSide = 'source' | 'destination';

/** An entry of connection tracking. NAT is the difference between `reply` and the mirror of `original`. */
export interface Connection {
  readonly original: Tuple;
  readonly reply: Tuple;
  readonly mark: number;
  readonly answered: boolean;
  /** The NAT chains see each side of a connection once. */
  readonly settled: Readonly<Record<NatSide, boolean>>;
  readonly ipvs?: true;
}

/** A packet inside one node's kernel. */
export interface Packet extends Readonly<Headers> {
  readonly direction: Direction;
  readonly mark: number;
  /** Absent until connection tracking has seen it. */
  readonly connection?: Connection;
  /** It travels against its connection. A tunnel's outer packets have connections of their own. */
  readonly isReply?: boolean;
  readonly untracked?: true;
  /** The output hook asked for a new route, for this mark. */
  readonly rerouteMark?: number;
}

export function headersOf(packet: Headers): Headers {
  const { family, protocol, source, destination, sourcePort, destinationPort, size } = packet;
  return {
    family,
    protocol,
    source,
    destination,
    ...(sourcePort !== undefined && { sourcePort }),
    ...(destinationPort !== undefined && { destinationPort }),
    size,
  };
}

/** The packet as the next network namespace gets it. */
export function scrubbed(packet: Packet): Packet {
  return { ...headersOf(packet), direction: packet.direction, mark: 0 };
}

export function mirrored(tuple: Tuple): Tuple {
  return {
    protocol: tuple.protocol,
    source: tuple.destination,
    destination: tuple.source,
    sourcePort: tuple.destinationPort,
    destinationPort: tuple.sourcePort,
  };
}

export function tupleKey({ protocol, source, sourcePort, destination, destinationPort }: Tuple): string {
  return `${protocol} ${source} ${sourcePort} ${destination} ${destinationPort}`;
}

export function hasPorts({ protocol }: Tuple): boolean {
  return protocol === 'tcp' || protocol === 'udp' || protocol === 'sctp';
}

export function socketAddress(address: string, port: number | undefined): string {
  if (port === undefined) return address;
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}
