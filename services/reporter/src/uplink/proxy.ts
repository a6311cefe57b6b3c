// Node 20 has no proxy support of its own, and an HTTP client library would double a reporter's memory.
import type { ClientRequest, RequestOptions } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { type Endpoint, endpointOf, formatEndpoint, inRanges, isCidr } from '../support/addresses.ts';

function exempts(entry: string, { host, port }: Endpoint): boolean {
  if (entry === '*') return true;
  if (isCidr(entry)) return isIP(host) !== 0 && inRanges([entry])(host);
  const [, name = '', onlyPort] = /^\*?\.?\[?(.*?)\]?(?::(\d+))?$/.exec(entry.toLowerCase()) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  return host === name || host.endsWith(`.${name}`);
}

/** The proxy that `HTTPS_PROXY` (for http://, `HTTP_PROXY`) and `NO_PROXY` choose for a URL. */
export function proxyFor(url: URL, env: Record<string, string | undefined>): URL | undefined {
  const setting = (name: string): string => (env[name] || env[name.toLowerCase()] || '').trim();
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = setting(name);
  const exemptions = setting('NO_PROXY')
    .split(/[\s,]+/)
    .filter(Boolean);
  if (!proxy || exemptions.some((entry) => exempts(entry, endpointOf(url)))) return undefined;
  const withScheme = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The value is not quoted, since it may hold a password.
  if (!/^https?:/.test(withScheme) || !URL.canParse(withScheme)) throw new Error(`${name} must be an http(s):// URL`);
  return new URL(withScheme);
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  if (!username) return {};
  const credentials = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  return { 'proxy-authorization': `Basic ${Buffer.from(credentials).toString('base64')}` };
}

/** Loads TLS only where it is used. */
export async function requestTo(url: URL, options: RequestOptions): Promise<ClientRequest> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  // By default each of a name's addresses gets 250 ms, which is less than a round trip across the world.
  const patience = { autoSelectFamilyAttemptTimeout: 2000 };
  return request({ ...endpointOf(url), ...patience, ...options });
}

/** A TLS connection to `target` through the proxy. */
export async function connectThrough(proxy: URL, target: Endpoint, signal: AbortSignal): Promise<Socket> {
  const { connect } = await import('node:tls');
  const path = formatEndpoint(target);
  const request = await requestTo(proxy, {
    method: 'CONNECT',
    path,
    headers: { host: path, ...proxyHeaders(proxy) },
    servername: isIP(endpointOf(proxy).host) ? '' : proxy.hostname,
    signal,
  } as RequestOptions);
  return new Promise((resolve, reject) => {
    request.on('error', reject).on('connect', ({ statusCode }, socket) => {
      if (statusCode === 200) {
        resolve(connect({ socket, host: target.host, servername: isIP(target.host) ? undefined : target.host }));
        return;
      }
      socket.destroy();
      reject(new Error(`the proxy ${proxy.host} answered ${statusCode}`));
    });
    request.end();
  });
}
