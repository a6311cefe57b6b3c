import { type Credential, findCredential, findToken, hashSecret, type OrgContext, type Role } from '@podpath/store';
import type { Context } from 'hono';
import type { Services } from '../services.ts';
import { cookieJar, isFromOwnPage, SESSION_COOKIE } from './cookies.ts';
import { Problem } from './problem.ts';
import { RateLimiter } from './rate-limiter.ts';
import { RecentLookups } from './recent.ts';

/** Who may call a route, in the words that a refusal and the OpenAPI document use. */
export const PERMISSIONS = {
  public: 'no key',
  read: 'an API key',
  respond: 'a responder or admin key',
  manage: 'an admin key',
  administer: 'an admin key that is not limited to some clusters',
  report: "a cluster's token",
  operator: 'the operator key (PODPATH_OPERATOR_KEY)',
} as const;

export type Permission = keyof typeof PERMISSIONS;

const GRANTS: Record<Role, Permission[]> = {
  'read-only': ['read'],
  responder: ['read', 'respond'],
  admin: ['read', 'respond', 'manage', 'administer'],
};

const SESSION_ENDED = 'This session has ended. Sign in again.';

function permits(credential: Credential, permission: Permission): boolean {
  if (credential.type === 'token') return permission === 'report';
  if (permission === 'administer' && credential.principal.clusterLabels) return false;
  return GRANTS[credential.principal.role].includes(permission);
}

function forbidden(permission: Permission, credential?: Credential): Problem {
  const needs = `This needs ${PERMISSIONS[permission]}.`;
  if (credential?.type !== 'session') return new Problem('forbidden', needs);
  const { role, clusterLabels } = credential.principal;
  return new Problem('forbidden', `${needs} You are signed in as ${role}${clusterLabels ? ' of some clusters' : ''}.`);
}

export function contextOf({ db, now }: Services, credential: Credential, requestId: string): OrgContext {
  const { orgId } = credential;
  if (credential.type === 'token') return { db, now, orgId, requestId, actor: { type: 'system' } };
  const { actor, clusterLabels } = credential.principal;
  return { db, now, orgId, requestId, actor, clusterLabels: clusterLabels ?? undefined };
}

/** Decides who is calling, whether they may, and whether they are within their rate. */
export class Access {
  readonly #services: Services;
  readonly #credentials: RecentLookups<Credential | undefined>;
  readonly #rates: RateLimiter;
  readonly #operatorHash: string | undefined;

  constructor(services: Services) {
    const { now, settings } = services;
    this.#services = services;
    this.#credentials = new RecentLookups(20_000, now);
    this.#rates = new RateLimiter(now);
    this.#operatorHash = settings.operatorKey && hashSecret(settings.operatorKey);
  }

  /** Returns nothing for the public and for the operator, who belong to no organisation. */
  async admit(permission: Permission, http: Context): Promise<Credential | undefined> {
    if (permission === 'public') return undefined;
    const bearer = /^Bearer +(.+)$/i.exec(http.req.header('authorization') ?? '')?.[1];
    const secret = bearer ?? this.#sessionCookie(http);
    if (!secret) throw new Problem('unauthorized', `Send ${PERMISSIONS[permission]} as "Authorization: Bearer …".`);
    // A header arrives as one character for each byte, whatever the key's own alphabet.
    const hash = hashSecret(Buffer.from(secret, 'latin1'));
    if (bearer && hash === this.#operatorHash) {
      if (permission !== 'operator') throw forbidden(permission);
      return undefined;
    }
    const credential = await this.#identify(hash, !bearer || secret.startsWith('pps_'));
    if (!bearer && credential.type !== 'session') throw new Problem('unauthorized', SESSION_ENDED);
    if (!permits(credential, permission)) throw forbidden(permission, credential);
    const { tokenRate, keyRate, orgRate } = this.#services.settings;
    this.#rates.take(credential.id, credential.type === 'token' ? tokenRate : keyRate, credential.type);
    this.#rates.take(credential.orgId, orgRate, 'organisation');
    return credential;
  }

  /** Makes a change take effect in this process at once. Other processes follow within seconds. */
  forgetAll(): void {
    this.#credentials.clear();
  }

  #sessionCookie(http: Context): string | undefined {
    const { settings } = this.#services;
    const secret = cookieJar(http, settings).get(SESSION_COOKIE);
    if (!secret || isFromOwnPage(http, settings)) return secret;
    throw new Problem('forbidden', "A browser's session works only from podpath's own pages.");
  }

  async #identify(hash: string, isSession: boolean): Promise<Credential> {
    const { db, now } = this.#services;
    const credential = await this.#credentials.get(hash, async (before) =>
      ((await before)?.type === 'token' ? findToken : findCredential)(db, hash, now()),
    );
    if (!credential) {
      this.#credentials.forget(hash);
      if (isSession) throw new Problem('unauthorized', SESSION_ENDED);
      throw new Problem('unauthorized', 'This key or token is unknown. It may have been revoked, or mistyped.');
    }
    if (credential.expiresAt !== null && credential.expiresAt <= now()) {
      const expiry = new Date(credential.expiresAt).toISOString();
      throw new Problem('unauthorized', `This ${credential.type} expired at ${expiry}.`);
    }
    return credential;
  }
}
