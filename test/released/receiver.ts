import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Notice {
  at: number;
  path: string;
  headers: Record<string, string>;
  body: string;
}

export interface Receiver {
  url: string;
  notices: Notice[];
  /** Paths that answer 503. */
  down: Set<string>;
  close(): void;
}

/** Stands in for every channel's receiver, on loopback. It answers as Slack's API does, which suits the others too. */
export async function startReceiver(now: () => number): Promise<Receiver> {
  const notices: Notice[] = [];
  const down = new Set<string>();
  const server = createServer(async (request, response) => {
    const { url: path = '', headers } = request;
    const body = await text(request);
    if (down.has(path)) return void response.writeHead(503).end();
    const at = now();
    notices.push({ at, path, headers: headers as Notice['headers'], body });
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ ok: true, channel: 'C1', ts: `${at / 1000}` }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, notices, down, close: () => server.close().closeAllConnections() };
}
