import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';

export { LoadWatch } from './load-watch.ts';

/** Longer than a load balancer's usual 60 s, so that it never reuses a connection that is closing. */
const KEEP_ALIVE_MS = 75_000;
const REQUEST_LIMIT_MS = 60_000;
const FINISH_REQUESTS_MS = 10_000;

/**
 * The kernel hands over waiting connections oldest first. If there are more than can be served in the 15 s that a
 * reporter waits, each has been given up by the time that it is served, and none succeeds again. Beyond this many, the
 * callers' kernels try again instead, at no cost to us. But they try only after 1, 3, 7 and 15 s, so with a
 * shorter queue a mere burst would delay some reports of a fault by many seconds.
 */
const MOST_WAITING_CONNECTIONS = 1024;

export interface Listener {
  port: number;
  /** Takes no more requests, and lets those in progress finish. */
  close(): Promise<void>;
}

/** Told of each request as it ends: whether it was answered, or else turned away or given up by its caller. */
export type OnRequestEnd = (wasServed: boolean) => void;

export async function listen(app: Hono, host: string, port: number, onEnd?: OnRequestEnd): Promise<Listener> {
  const options = { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_LIMIT_MS };
  const server = createServer(options, getRequestListener(app.fetch));
  server.on('request', (_request, response) => {
    response.on('close', () => onEnd?.(response.writableEnded && response.statusCode !== 503));
  });
  await once(server.listen({ host, port, backlog: MOST_WAITING_CONNECTIONS }), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const closed = once(server.close(), 'close');
      const closeIdle = setInterval(() => server.closeIdleConnections(), 50);
      const closeAll = setTimeout(() => server.closeAllConnections(), FINISH_REQUESTS_MS);
      await closed;
      clearInterval(closeIdle);
      clearTimeout(closeAll);
    },
  };
}
