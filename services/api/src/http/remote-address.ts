import { isIP } from 'node:net';
import type { Context } from 'hono';

/** What Node's server and Lambda's two event formats say of the peer. */
interface Connection {
  incoming?: { socket: { remoteAddress?: string } };
  requestContext?: { http?: { sourceIp?: string }; identity?: { sourceIp?: string } };
}

/** Each trusted proxy appends its peer to X-Forwarded-For. What stands before those entries is the caller's own claim. */
export function remoteAddressOf(http: Context, trustedProxies: number): string | undefined {
  const { incoming, requestContext }: Connection = http.env ?? {};
  const forwarded = http.req.header('x-forwarded-for');
  // Behind a proxy that nobody declared, the peer is that proxy, and a fix must never name it as a node's address.
  if (trustedProxies === 0 && incoming && forwarded !== undefined) return undefined;
  const peer = incoming?.socket.remoteAddress ?? requestContext?.http?.sourceIp ?? requestContext?.identity?.sourceIp;
  const address = trustedProxies > 0 ? forwarded?.split(',').at(-trustedProxies)?.trim() : peer;
  return address && isIP(address) ? address.replace(/^::ffff:(?=\d+\.)/i, '') : undefined;
}
