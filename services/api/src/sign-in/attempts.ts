// A sign-in that is under way lives in an encrypted cookie. So any process can finish it, only the browser that began it
// can, and a stranger's visit stores nothing.
import type { Context } from 'hono';
import { cookieJar } from '../http/cookies.ts';
import type { Services } from '../services.ts';
import type { Checks } from './openid.ts';

const LIFETIME_SECONDS = 600;
const OWNER = 'a sign-in under way';

export interface Attempt extends Checks {
  orgId: string;
  providerId: string;
  /** The dashboard's page to open afterwards. */
  next: string;
  /** Where `podpath login` listens on the person's own machine, and the hash of its secret. */
  cli?: { port: number; challenge: string };
}

/** Named after the state, so that two tabs can sign in at once. */
function cookieName(state: string): string {
  return `podpath_attempt_${state.slice(0, 12)}`;
}

export function keepAttempt(http: Context, { settings, secrets, now }: Services, attempt: Attempt): void {
  const sealed = secrets.seal(JSON.stringify({ ...attempt, expiresAt: now() + LIFETIME_SECONDS * 1000 }), OWNER);
  // Lax, since the provider's site sends the browser back.
  cookieJar(http, settings).set(cookieName(attempt.state), sealed, { sameSite: 'Lax', maxAge: LIFETIME_SECONDS });
}

function unseal({ secrets }: Services, sealed: string): (Attempt & { expiresAt: number }) | undefined {
  try {
    return JSON.parse(secrets.open(sealed, OWNER));
  } catch {
    // The cookie was altered, or the service's key has changed since.
    return undefined;
  }
}

/** The attempt that this browser began with that state, which it then forgets. */
export function takeAttempt(http: Context, services: Services, state: string): Attempt | undefined {
  const jar = cookieJar(http, services.settings);
  const sealed = jar.get(cookieName(state));
  if (sealed === undefined) return undefined;
  jar.remove(cookieName(state));
  const attempt = unseal(services, sealed);
  return attempt?.state === state && services.now() < attempt.expiresAt ? attempt : undefined;
}
