// The one way out to customers' URLs: public addresses only, no redirects, bounded time and bytes.
import { type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { urlRefusal } from './addresses.ts';
import { ForbiddenDestination, publicLookup, type Resolve } from './lookup.ts';

/** Slack's API echoes the message that it was sent, and nothing else that we read is near this size. */
const MAX_REPLY_BYTES = 256 * 1024;

const TIMED_OUT = 'The request timed out';

export interface JsonRequest {
  url: string;
  /** The default is POST. */
  method?: string;
  body?: string;
  headers?: Record<string, string>;
  /** The operator set this URL, so it may be private. */
  trusted?: boolean;
}

export interface Reply {
  status: number;
  retryAfter?: string;
  contentType?: string;
  body: string;
}

export type Post = (request: JsonRequest) => Promise<Reply>;

export interface ClientOptions {
  allowPrivateWebhooks: boolean;
  /** Epoch milliseconds by which every request of this client has ended. */
  deadline: number;
  /** Ends them sooner. */
  signal?: AbortSignal;
  resolve?: Resolve;
}

export function createClient({ allowPrivateWebhooks, deadline, signal, resolve }: ClientOptions): Post {
  return async ({ url: address, method = 'POST', body, headers, trusted }) => {
    const url = new URL(address);
    const guarded = !allowPrivateWebhooks && !trusted;
    const refusal = guarded ? urlRefusal(url) : undefined;
    if (refusal) throw new ForbiddenDestination(refusal);

    // A process that was frozen past its deadline must not send what another has since overtaken.
    const remainingMs = deadline - Date.now();
    if (remainingMs <= 0) throw new Error(TIMED_OUT);

    const response = await new Promise<IncomingMessage>((onResponse, onError) => {
      const request = url.protocol === 'https:' ? requestHttps : requestHttp;
      const options = {
        method,
        headers: { 'content-type': 'application/json', 'user-agent': 'podpath', ...headers },
        // A pooled socket would skip the lookup, and would be dead after a freeze.
        agent: false,
        lookup: guarded ? publicLookup(resolve) : undefined,
        signal,
      };
      const outgoing = request(url, options, onResponse);
      const timer = setTimeout(() => outgoing.destroy(new Error(TIMED_OUT)), remainingMs);
      outgoing.on('error', onError).on('close', () => clearTimeout(timer));
      outgoing.end(body);
    });
    return {
      status: response.statusCode ?? 0,
      retryAfter: response.headers['retry-after'],
      contentType: response.headers['content-type'],
      body: await readStart(response),
    };
  };
}

async function readStart(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of response) {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= MAX_REPLY_BYTES) break;
    }
  } catch {
    // The status has arrived, and it stands even if the body stalls or is cut off.
  }
  return Buffer.concat(chunks).toString('utf8', 0, MAX_REPLY_BYTES);
}
