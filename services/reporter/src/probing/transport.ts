// Every attempt has a socket of its own. A fresh source port meets the firewall and kube-proxy as a new flow would.
import { createSocket } from 'node:dgram';
import { connect, type Socket } from 'node:net';
import { familyOf } from '../support/addresses.ts';
import { codeOf } from '../support/log.ts';
import { MAX_LINE_BYTES, NEWLINE } from './message.ts';

interface Destination {
  address: string;
  port: number;
}

/** Starts one try. The caller keeps the time, and calls `release` at the end. */
export type Attempt = (settle: (passed: boolean) => void, onConnected: () => void) => { release(): void };

export function ignore(): void {}

/** Calls back once, with the first line or with too much to be one. */
export function onLine(socket: Socket, listener: (line: Buffer) => void): void {
  let received: Buffer | undefined;
  socket.on('data', function gather(part: Buffer): void {
    received = received ? Buffer.concat([received, part]) : part;
    if (!received.includes(NEWLINE) && received.length < MAX_LINE_BYTES) return;
    socket.off('data', gather);
    listener(received);
  });
}

interface TcpExchange {
  /** Without a request, connecting is enough. */
  request?: Buffer;
  accepts?: (reply: Buffer) => boolean;
  /** Only the path matters: a refusal, or a listener that hangs up, shows that it works. */
  pathOnly?: boolean;
}

export function overTcp({ address, port }: Destination, { request, accepts, pathOnly = false }: TcpExchange): Attempt {
  return (settle, onConnected) => {
    let connected = false;
    let answered = false;
    const socket = connect(port, address, () => {
      connected = true;
      onConnected();
      if (request) socket.write(request);
      else settle(true);
    });
    onLine(socket, (reply) => {
      answered = true;
      settle(accepts?.(reply) ?? true);
    });
    socket.on('error', (error) => settle(pathOnly && (connected || codeOf(error) === 'ECONNREFUSED')));
    socket.on('end', () => settle(pathOnly));
    return {
      // A reset leaves nothing in TIME_WAIT, and frees the conntrack entry in seconds rather than minutes.
      release: () => (answered && socket.writable ? socket.resetAndDestroy() : socket.destroy()),
    };
  };
}

/** Without `accepts`, no reply is expected and handing the datagram to the kernel is enough. */
export function overUdp(
  { address, port }: Destination,
  requests: readonly Buffer[],
  accepts?: (reply: Buffer, sender: string) => boolean,
): Attempt {
  return (settle) => {
    const socket = createSocket(`udp${familyOf(address)}`);
    socket.on('error', () => settle(false));
    socket.on('message', (reply, sender) => accepts?.(reply, sender.address) && settle(true));
    for (const request of requests) {
      socket.send(request, port, address, (error) => {
        // A firewall's refusal of one datagram must not close the socket on the answers to the others.
        if (!accepts || (error && requests.length === 1)) settle(!error);
      });
    }
    return { release: () => socket.close() };
  };
}
