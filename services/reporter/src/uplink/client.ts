import type { ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import { gzipSync } from 'node:zlib';
import { type Report, VERSION } from '@podpath/snapshot/wire';
import type { ServiceSettings } from '../settings.ts';
import { endpointOf } from '../support/addresses.ts';
import { log } from '../support/log.ts';
import { parseRetryAfter, SECOND } from '../support/time.ts';
import { connectThrough, proxyHeaders, requestTo } from './proxy.ts';

export interface Answer {
  status: number;
  /** Empty if it was not a JSON object, such as a proxy's error page. */
  body: Record<string, unknown>;
  retryAfterMs?: number;
}

export type Post = (report: Report, signal: AbortSignal) => Promise<Answer>;

const TIMEOUT_MS = 15 * SECOND;
const MAX_ANSWER_BYTES = 4 * 1024 * 1024;

function parseBody(text: string): Answer['body'] {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

function exchange(request: ClientRequest, body: Buffer): Promise<Answer> {
  return new Promise((resolve, reject) => {
    request.on('error', reject).on('response', (response: IncomingMessage) => {
      let text = '';
      response.setEncoding('utf8').on('error', reject);
      response.on('data', (part: string) => {
        text += part;
        if (text.length > MAX_ANSWER_BYTES) request.destroy(new Error('the answer is too large'));
      });
      response.on('end', () => {
        const retryAfterMs = parseRetryAfter(response.headers['retry-after']);
        resolve({ status: response.statusCode ?? 0, body: parseBody(text), retryAfterMs });
      });
    });
    request.end(body);
  });
}

async function open(
  url: URL,
  proxy: URL | undefined,
  options: RequestOptions & { signal: AbortSignal },
): Promise<ClientRequest> {
  if (!proxy) return requestTo(url, { ...options, path: url.pathname });
  if (url.protocol === 'http:') {
    return requestTo(proxy, { ...options, path: url.href, headers: { ...options.headers, ...proxyHeaders(proxy) } });
  }
  const socket = await connectThrough(proxy, endpointOf(url), options.signal);
  return requestTo(url, { ...options, path: url.pathname, createConnection: () => socket });
}

export function createClient(service: ServiceSettings): Post {
  const url = new URL(`${service.url.origin}${service.url.pathname.replace(/\/+$/, '')}/v1/reports`);
  if (url.protocol === 'http:') log.warn('PODPATH_URL is http://, so the token and the reports travel unencrypted');

  return async (report, stop) => {
    const body = gzipSync(JSON.stringify(report));
    const headers = {
      host: url.host,
      authorization: `Bearer ${service.token()}`,
      'content-type': 'application/json',
      'content-encoding': 'gzip',
      'content-length': body.length,
      'user-agent': `podpath-reporter/${VERSION}`,
      // A connection kept across a network fault may be dead, just when a report matters most.
      connection: 'close',
    };
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(abort, TIMEOUT_MS);
    stop.addEventListener('abort', abort);
    try {
      return await exchange(await open(url, service.proxy, { method: 'POST', headers, signal: attempt.signal }), body);
    } catch (error) {
      throw attempt.signal.aborted ? new Error(`no answer from ${url.host} in time`) : error;
    } finally {
      clearTimeout(timer);
      stop.removeEventListener('abort', abort);
    }
  };
}
