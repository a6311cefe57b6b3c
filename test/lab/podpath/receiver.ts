import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Network } from '../network/network.ts';

export interface Delivery {
  /** When it arrived, in Unix milliseconds. */
  at: number;
  headers: Record<string, string>;
  body: string;
}

export interface Receiver {
  url: string;
  deliveries: Delivery[];
}

/** An HTTP server in the internet namespace that keeps what it is sent, and answers as Slack does. */
export async function startReceiver({ lab, internet }: Network, port: number): Promise<Receiver> {
  const deliveries: Delivery[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body) deliveries.push({ at: Date.now(), headers: request.headers as Record<string, string>, body });
    response.end('ok');
  });
  await lab.doorway(internet).listen(server, '127.0.0.1', port);
  return { url: `http://127.0.0.1:${port}/hook`, deliveries };
}
