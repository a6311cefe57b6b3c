import { type Connection, mirrored, type NatSide, type Packet, type Tuple, tupleKey } from './packet.ts';

function newConnection(packet: Tuple): Connection {
  const reply = mirrored(packet);
  return { original: mirrored(reply), reply, mark: 0, answered: false, settled: { source: false, destination: false } };
}

/** One node's connections, for the length of one walk. */
export class ConnectionTable {
  readonly #byTuple = new Map<string, Connection>();

  track(packet: Packet): Packet {
    if (packet.untracked || packet.connection) return packet;
    const key = tupleKey(packet);
    const known = this.#byTuple.get(key);
    // A SYN-ACK or an echo reply opens no connection, and stays invalid.
    if (!known && packet.direction === 'reply' && packet.protocol !== 'udp' && packet.protocol !== 'ipip')
      return packet;
    if (!known) return { ...packet, connection: newConnection(packet), isReply: false };
    const isReply = key !== tupleKey(known.original);
    return { ...packet, connection: { ...known, answered: known.answered || isReply }, isReply };
  }

  confirm({ connection }: Packet): void {
    if (!connection) return;
    this.#byTuple.set(tupleKey(connection.original), connection);
    this.#byTuple.set(tupleKey(connection.reply), connection);
  }

  /** Records a connection that was open before the walk began. */
  establish(tuple: Tuple): void {
    const connection = { ...newConnection(tuple), answered: true, settled: { source: true, destination: true } };
    for (const key of [tupleKey(connection.original), tupleKey(connection.reply)]) {
      if (!this.#byTuple.has(key)) this.#byTuple.set(key, connection);
    }
  }
}

/** Rewrites one side of a packet as its connection says. */
export function translate(packet: Packet, side: NatSide): Packet {
  const { connection } = packet;
  if (!connection) return packet;
  const wanted = mirrored(packet.isReply ? connection.original : connection.reply);
  const settled = { ...connection, settled: { ...connection.settled, [side]: true } };
  return side === 'source'
    ? { ...packet, connection: settled, source: wanted.source, sourcePort: wanted.sourcePort }
    : { ...packet, connection: settled, destination: wanted.destination, destinationPort: wanted.destinationPort };
}

/** Sets up NAT for a new connection, and applies it. What is left out stays as it was. */
export function bind(packet: Packet, side: NatSide, to: { address?: string; port?: number }): Packet {
  const connection = packet.connection ?? newConnection(packet);
  const { reply } = connection;
  const changed =
    side === 'source'
      ? { destination: to.address ?? reply.destination, destinationPort: to.port ?? reply.destinationPort }
      : { source: to.address ?? reply.source, sourcePort: to.port ?? reply.sourcePort };
  return translate({ ...packet, connection: { ...connection, reply: { ...reply, ...changed } } }, side);
}

export function isTranslated({ original, reply }: Connection, side: NatSide): boolean {
  return side === 'source'
    ? original.source !== reply.destination || original.sourcePort !== reply.destinationPort
    : original.destination !== reply.source || original.destinationPort !== reply.sourcePort;
}

export function connectionState(packet: Packet): 'new' | 'established' | 'invalid' | 'untracked' {
  if (packet.untracked) return 'untracked';
  if (!packet.connection) return 'invalid';
  return packet.connection.answered ? 'established' : 'new';
}

export function withConnectionMark(packet: Packet, mark: number): Packet {
  return packet.connection ? { ...packet, connection: { ...packet.connection, mark: mark >>> 0 } } : packet;
}
