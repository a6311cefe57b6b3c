import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { recordIngestUp } from '@podpath/store';
import type { Hono } from 'hono';
import type { Services } from './services.ts';

/** Longer than a load balancer's usual 60 s, so that it never reuses a connection that is closing. */
const KEEP_ALIVE_MS = 75_000;
const REQUEST_LIMIT_MS = 60_000;
const FINISH_REQUESTS_MS = 10_000;

const UPTIME_INTERVAL_MS = 5000;
const UPTIME_VALID_MS = 20_000;

export interface Listener {
  port: number;
  /** Takes no more requests, and lets those in progress finish. */
  close(): Promise<void>;
}

export async function listen(app: Hono, host: string, port: number): Promise<Listener> {
  const options = { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_LIMIT_MS };
  const server = createServer(options, getRequestListener(app.fetch));
  await once(server.listen({ host, port, backlog: 4096 }), 'listening');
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

/** Keeps saying that reports are being taken, so that a cluster's silence counts. Returns how to stop. */
export function announceIngestUp({ db, now, log }: Services): () => void {
  const announce = (): Promise<void> =>
    recordIngestUp(db, now(), UPTIME_VALID_MS).catch((err: unknown) => log.warn({ err }, 'cannot record uptime'));
  void announce();
  const timer = setInterval(announce, UPTIME_INTERVAL_MS);
  return () => clearInterval(timer);
}
