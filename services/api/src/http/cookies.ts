import { type Settings, serviceUrl } from '@podpath/runtime';
import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';

export const SESSION_COOKIE = 'podpath_session';

export interface CookieJar {
  get(name: string): string | undefined;
  set(name: string, value: string, options: { sameSite: 'Strict' | 'Lax'; maxAge: number }): void;
  remove(name: string): void;
}

/** No script can read these cookies. Over HTTPS they are Secure, and their `__Host-` prefix stops a sibling domain setting them. */
export function cookieJar(http: Context, settings: Settings): CookieJar {
  const prefix = new URL(serviceUrl(settings)).protocol === 'https:' ? 'host' : undefined;
  return {
    get: (name) => (prefix ? getCookie(http, name, prefix) : getCookie(http, name)),
    set: (name, value, options) => setCookie(http, name, value, { ...options, prefix, path: '/', httpOnly: true }),
    remove: (name) => void deleteCookie(http, name, { prefix, path: '/', httpOnly: true }),
  };
}

/**
 * Whether a request with a session's cookie may be acted on. SameSite lets sibling domains through, so the browser must
 * also say that podpath's own page sent it. A read that names no sender is someone opening the URL.
 */
export function isFromOwnPage({ req }: Context, settings: Settings): boolean {
  const isRead = req.method === 'GET' || req.method === 'HEAD';
  const site = req.header('sec-fetch-site');
  if (site !== undefined) return site === 'same-origin' || (isRead && site === 'none');
  const origin = req.header('origin');
  return origin === undefined ? isRead : origin === new URL(serviceUrl(settings)).origin;
}
