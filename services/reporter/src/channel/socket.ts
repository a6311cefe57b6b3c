import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { ignore } from '../probing/transport.ts';
import { log, messageOf } from '../support/log.ts';
import type { Channel, ChannelEvents, FromProbe, ToProbe } from './messages.ts';

const RECONNECT_MS = 500;
const MAX_MESSAGE_CHARACTERS = 1_000_000;
/** The kernel's limit. Node would silently cut a longer path. */
const MAX_PATH_BYTES = 107;

function socketPath(runDir: string): string {
  const path = join(runDir, 'probe.sock');
  if (Buffer.byteLength(path) > MAX_PATH_BYTES)
    throw new Error('PODPATH_RUN_DIR must be under 97 bytes long, to hold a socket');
  return path;
}

function readMessages<Message>(socket: Socket, events: ChannelEvents<Message>): void {
  let partial = '';
  socket.setEncoding('utf8').on('error', ignore);
  socket.on('data', (text: string) => {
    const lines = (partial + text).split('\n');
    partial = lines.pop() ?? '';
    if (partial.length > MAX_MESSAGE_CHARACTERS) socket.destroy();
    try {
      for (const line of lines) events.onMessage(JSON.parse(line));
    } catch (error) {
      log.warn('dropped a connection that sent nonsense', { reason: messageOf(error) });
      socket.destroy();
    }
  });
}

function write(socket: Socket | undefined, message: unknown): void {
  if (socket?.writable) socket.write(`${JSON.stringify(message)}\n`);
}

export async function listenOnSocket(runDir: string, events: ChannelEvents<FromProbe>): Promise<Channel<ToProbe>> {
  const path = socketPath(runDir);
  // While a probe pod is replaced, both may be connected. The newer one waits for the older to go.
  const queue: Socket[] = [];
  const serve = (socket: Socket): void => {
    readMessages(socket, events);
    events.onOpen();
  };
  const server = createServer((socket) => {
    socket.on('error', ignore).on('close', () => {
      const position = queue.indexOf(socket);
      queue.splice(position, 1);
      if (position > 0) return;
      events.onClose();
      if (queue[0]) serve(queue[0]);
    });
    if (queue.push(socket) === 1) serve(socket);
  });
  rmSync(path, { force: true });
  await once(server.listen(path), 'listening');
  // The probe pod is not root, and gets in through the group.
  chmodSync(path, 0o660);
  return {
    send: (message) => write(queue[0], message),
    reset: () => queue[0]?.destroy(),
    stop: () => {
      server.close();
      for (const socket of queue) socket.destroy();
    },
  };
}

export function connectToSocket(runDir: string, events: ChannelEvents<ToProbe>): Channel<FromProbe> {
  const path = socketPath(runDir);
  let socket: Socket;
  let retry: NodeJS.Timeout | undefined;
  const open = (): void => {
    socket = connect(path, () => {
      socket.on('close', () => events.onClose());
      events.onOpen();
    });
    readMessages(socket, events);
    socket.on('close', () => {
      retry = setTimeout(open, RECONNECT_MS);
    });
  };
  open();
  return {
    send: (message) => write(socket, message),
    reset: () => socket.destroy(),
    stop: () => {
      clearTimeout(retry);
      socket.removeAllListeners('close').destroy();
    },
  };
}
