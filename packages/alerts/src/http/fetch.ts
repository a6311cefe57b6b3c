import { createClient } from './client.ts';

interface FetchOptions {
  method: string;
  headers: Record<string, string>;
  body?: unknown;
  signal?: AbortSignal;
}

/** Replies that the `Response` class refuses a body for. */
const WITHOUT_BODY = [204, 205, 304];

/** The guarded client in the shape of `fetch`, for a library that sends text or a form. */
export function createFetch(settings: {
  allowPrivateWebhooks: boolean;
  timeoutMs: number;
}): (url: string, options: FetchOptions) => Promise<Response> {
  return async (url, { method, headers, body, signal }) => {
    const send = createClient({ ...settings, deadline: Date.now() + settings.timeoutMs, signal });
    const reply = await send({ url, method, headers, body: body ? String(body) : undefined });
    return new Response(WITHOUT_BODY.includes(reply.status) ? null : reply.body, {
      status: reply.status,
      headers: reply.contentType ? { 'content-type': reply.contentType } : {},
    });
  };
}
