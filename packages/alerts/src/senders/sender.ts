import type { Post, Reply } from '../http/client.ts';
import type { Message, SenderMemory } from '../message.ts';

/**
 * retry: it may work later. refused: this message will never be taken.
 * gone: no message will be, until someone mends the channel.
 */
export const RESULTS = ['delivered', 'retry', 'refused', 'gone'] as const;
export type Result = (typeof RESULTS)[number];

export interface Outcome {
  result: Result;
  status?: number;
  /** Beside `delivered`, it tells of something that failed although the message arrived. */
  error?: string;
  retryAfterMs?: number;
  memory?: SenderMemory;
}

export interface Urls {
  publicUrl: string;
  slackApiUrl: string;
  pagerDutyUrl: string;
}

export interface SendContext extends Urls {
  post: Post;
  now: number;
}

/** One message; or several, which only a paced channel is given, to be sent as one digest. */
export type Batch<M extends Message = Message> = readonly [M, ...M[]];

export type Sender<D> = (destination: D, batch: Batch, context: SendContext) => Promise<Outcome>;

const PASSING_CLIENT_ERRORS = [408, 425, 429];

function retryAfterMs(header: string | undefined, now: number): number | undefined {
  if (!header) return undefined;
  const wait = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return wait > 0 ? wait : undefined;
}

/** What an HTTP reply means, for any receiver. */
export function judgeReply({ status, body, retryAfter }: Reply, now: number): Outcome {
  if (status >= 200 && status < 300) return { result: 'delivered', status };
  if (status >= 300 && status < 400) {
    return { result: 'refused', status, error: `HTTP ${status}: redirects are not followed; use the final URL` };
  }
  const error = body ? `HTTP ${status}: ${body}` : `HTTP ${status}`;
  if (status >= 500 || PASSING_CLIENT_ERRORS.includes(status)) {
    return { result: 'retry', status, error, retryAfterMs: retryAfterMs(retryAfter, now) };
  }
  return { result: status === 410 ? 'gone' : 'refused', status, error };
}

/** Adds `path` to a base URL, unless it ends in that path already. */
export function endpoint(base: string, path: string): string {
  const url = new URL(base);
  const prefix = url.pathname.replace(/\/$/, '');
  url.pathname = prefix.endsWith(path) ? prefix : prefix + path;
  return url.href;
}
