import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Received {
  path: string;
  headers: Record<string, string>;
  /** The exact text, for checking a signature. */
  body: string;
  at: number;
}

export interface Receiver {
  server: Server;
  /** What it accepted, in order. */
  requests: Received[];
  /** Set it to 503, say, for an outage. */
  status: number;
  /** The parsed bodies that it accepted at one path. */
  // biome-ignore lint/suspicious/noExplicitAny: tests read whatever JSON arrived
  messages(path: string): any[];
}

/** Stands in for Slack or a customer's webhook. It does not listen yet, so the lab can put it in a namespace. */
export function createReceiver(): Receiver {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body !== undefined && receiver.status < 300) {
      receiver.requests.push({
        path: request.url ?? '',
        headers: request.headers as Received['headers'],
        body,
        at: Date.now(),
      });
    }
    response.writeHead(receiver.status).end('ok');
  });
  const receiver: Receiver = {
    server,
    requests: [],
    status: 200,
    messages: (path) =>
      receiver.requests.filter((request) => request.path === path).map(({ body }) => JSON.parse(body)),
  };
  return receiver;
}

export async function startReceiver(): Promise<Receiver & { url: string; close(): void }> {
  const receiver = createReceiver();
  const { server } = receiver;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return Object.assign(receiver, { url, close: () => server.close().closeAllConnections() });
}
