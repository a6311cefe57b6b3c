// Stands between reporters and the release, and keeps what passes.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import type { SentReport } from '../recording.ts';

export class Tap {
  readonly reports: SentReport[] = [];
  /** While true, reporters get a 503, as they do during an upgrade. */
  closed = false;

  readonly #serviceUrl: string;
  readonly #tokens: Record<string, string>;

  constructor(serviceUrl: string, tokens: Record<string, string>) {
    this.#serviceUrl = serviceUrl;
    this.#tokens = tokens;
  }

  /** A server that gives each report to all of these clusters, and answers as the first of them does. */
  serverFor(...clusters: string[]): Server {
    return createServer((request, response) => this.#pass(request, response, clusters).catch(() => response.destroy()));
  }

  async #pass(request: IncomingMessage, response: ServerResponse, clusters: string[]): Promise<void> {
    const bytes = await buffer(request);
    if (this.closed) return void response.writeHead(503, { 'retry-after': '1' }).end();
    const answers = await Promise.all(clusters.map((cluster) => this.#forward(request, bytes, cluster)));
    // Every cluster must end up with every chunk, so a refusal by any of them goes back to the reporter.
    const answer = answers.find(({ status }) => status !== 200) ?? answers[0];
    response.writeHead(answer?.status ?? 500, { 'content-type': 'application/json' });
    response.end(JSON.stringify(answer?.reply));
  }

  async #forward(request: IncomingMessage, bytes: Buffer, cluster: string): Promise<SentReport> {
    const at = Date.now();
    const gzip = request.headers['content-encoding'] === 'gzip';
    const remoteAddress = request.socket.remoteAddress ?? '';
    const headers = {
      authorization: `Bearer ${this.#tokens[cluster]}`,
      'x-forwarded-for': remoteAddress,
      ...(gzip ? { 'content-encoding': 'gzip' } : {}),
    };
    const answer = await fetch(`${this.#serviceUrl}/v1/reports`, { method: 'POST', headers, body: bytes });
    const body = (gzip ? gunzipSync(bytes) : bytes).toString();
    const report = { at, cluster, remoteAddress, gzip, body, status: answer.status, reply: await answer.json() };
    this.reports.push(report);
    return report;
  }
}
