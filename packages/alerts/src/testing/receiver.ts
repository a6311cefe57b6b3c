import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** A loopback HTTP server that records what it is sent. Assign `respond` to change how it answers. */
export async function startReceiver(port = 0) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const json = body ? JSON.parse(body) : undefined;
    const received = { path: request.url, headers: request.headers, body, json, at: Date.now() };
    receiver.requests.push(received);
    receiver.respond(response, received);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');

  const receiver = {
    url: `http://127.0.0.1:${server.address().port}`,
    port: server.address().port,
    requests: [],
    /** Success, in a form that suits Slack's API and every other receiver. */
    accept(response) {
      response.end(JSON.stringify({ ok: true, channel: 'C1', ts: `${receiver.requests.length}.0` }));
    },
    respond: (response) => receiver.accept(response),
    answerWith(status, body = '', headers = {}) {
      receiver.respond = (response) => response.writeHead(status, headers).end(body);
    },
    recover() {
      receiver.respond = receiver.accept;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return receiver;
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;
