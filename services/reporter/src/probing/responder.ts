import { createSocket, type Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { lateMs } from '../support/lateness.ts';
import { codeOf, messageOf } from '../support/log.ts';
import { SECOND } from '../support/time.ts';
import { openRequest, type ProbeRequest, sealReply } from './message.ts';
import { watchOverflow } from './overflow.ts';
import type { Identity } from './target.ts';
import { ignore, onLine } from './transport.ts';

export interface ResponderOptions {
  port: number;
  /** The setting that chooses the port, for the error when it is taken. */
  portSetting: string;
  /** Undefined until the first plan has arrived. Nothing is answered before then. */
  identity: () => Identity | undefined;
  /** Called for each authentic probe that was meant for this node. Of a train, only for the first, if in `doubt`. */
  onProbe: (request: ProbeRequest) => void;
}

const MAX_CONNECTIONS = 256;
/** A train lasts a second, and a peer sends one at a time. The oldest count is forgotten. */
const MAX_TRAINS = 256;
const CONNECTION_LIFETIME_MS = 3 * SECOND;

/** Answers authentic probes over TCP and UDP, and never with more bytes than it got. Returns how to stop it. */
export async function startResponder({ port, portSetting, identity, onProbe }: ResponderOptions): Promise<() => void> {
  const trains = new Map<string, number>();

  function count(train: string): number {
    const seen = (trains.get(train) ?? 0) + 1;
    trains.set(train, seen);
    if (trains.size > MAX_TRAINS) trains.delete(trains.keys().next().value ?? '');
    return seen;
  }

  function answer(packet: Buffer, hasOverflowed = (): boolean => false): Buffer | undefined {
    const self = identity();
    const request = self && openRequest(self.key, packet);
    if (!self || !request) return undefined;
    const seen = request.train === undefined ? undefined : count(request.train);
    const isNews = seen === undefined || (seen === 1 && request.doubt);
    if (isNews && request.to === self.node && request.from !== self.node) onProbe(request);
    const counts = seen === undefined ? {} : { seen, lateMs: lateMs(), full: hasOverflowed() || undefined };
    const reply = sealReply(self.key, { nonce: request.nonce, node: self.node, ...counts });
    return request.kind !== 'tunnel' && reply.length <= packet.length ? reply : undefined;
  }

  function serve(socket: Socket): void {
    const timer = setTimeout(() => socket.destroy(), CONNECTION_LIFETIME_MS);
    socket.on('error', ignore).on('close', () => clearTimeout(timer));
    onLine(socket, (line) => {
      const reply = answer(line);
      // The kernel takes so small a write at once, and closing now saves being woken for the peer's goodbye.
      if (reply) socket.write(reply);
      socket.destroy();
    });
  }

  function bind(type: 'udp4' | 'udp6'): UdpSocket {
    const socket = createSocket({ type, ipv6Only: type === 'udp6' }).on('error', ignore);
    const hasOverflowed = watchOverflow(type, port);
    socket.on('message', (packet, sender) => {
      const reply = answer(packet, hasOverflowed);
      if (reply && sender.port > 0) socket.send(reply, sender.port, sender.address, ignore);
    });
    return socket.bind(port);
  }

  const tcp = createServer(serve).on('error', ignore).listen(port);
  tcp.maxConnections = MAX_CONNECTIONS;
  // A host without IPv6 fails to bind the second socket, and does not need it.
  const [udp4, udp6] = [bind('udp4'), bind('udp6')];
  const stop = (): void => {
    for (const listener of [tcp, udp4, udp6]) listener.close();
  };
  try {
    await Promise.all([once(tcp, 'listening'), once(udp4, 'listening')]);
  } catch (error) {
    stop();
    throw new Error(
      `cannot listen on port ${port} (${codeOf(error) ?? messageOf(error)}); set ${portSetting} to a free one`,
    );
  }
  return stop;
}
