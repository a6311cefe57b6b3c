// How a person gets a session and gives it up. A browser opens /auth/login and /auth/callback, so those fail with a page.
import { createHash, randomBytes } from 'node:crypto';
import { serviceUrl } from '@podpath/runtime';
import { claimSession, endSession, findProvider, openSession, type Provider, providerForVisitor } from '@podpath/store';
import type { Context } from 'hono';
import { z } from 'zod';
import { cookieJar, SESSION_COOKIE } from '../http/cookies.ts';
import { SIGN_IN_RATE } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import { RateLimiter } from '../http/rate-limiter.ts';
import { remoteAddressOf } from '../http/remote-address.ts';
import { defineRoute, type Route } from '../http/route.ts';
import type { Services } from '../services.ts';
import { keepAttempt, takeAttempt } from '../sign-in/attempts.ts';
import { redirectUriOf, rememberingDiscovery } from '../sign-in/clients.ts';
import { blamingProvider, withFailurePage } from '../sign-in/failures.ts';
import { presentSession, sessionSchema } from './sign-in.ts';

/** 32 random bytes, or a SHA-256, in base64url. */
const randomText = z.string().regex(/^[\w-]{43}$/, 'Expected 43 characters of base64url');

/** A path of this service that fits in a cookie. */
const OWN_PATH = /^\/(?![/\\])[\x21-\x7e]{0,1500}$/;

const visitorQuery = z.object({
  org: z.string().max(256).optional().describe("The organisation's sign-in name. By default the first organisation."),
  next: z.string().optional().describe("The path of the dashboard's page to open afterwards."),
});

export const providerChoiceSchema = z.object({
  provider: z.object({ name: z.string(), host: z.string(), loginUrl: z.string() }).nullable(),
});

export const cliSessionSchema = z.object({
  session: sessionSchema,
  secret: z.string().describe('Used like an API key.'),
});

function providerFor({ db }: Services, { org, next }: z.infer<typeof visitorQuery>): Promise<Provider | undefined> {
  return providerForVisitor(db, {
    name: org?.trim().toLowerCase(),
    incidentId: next?.match(/^\/incidents\/([\w-]+)/)?.[1],
  });
}

/** The command line's session is claimed with the code that its browser was given, and a secret that only it knows. */
function claimOf(code: string, challenge: string): string {
  return `${code} ${challenge}`;
}

const choose = defineRoute({
  id: 'findProvider',
  method: 'get',
  path: '/auth/provider',
  summary: 'Find where a person can sign in',
  permission: 'public',
  query: visitorQuery,
  response: providerChoiceSchema,
  async handle({ services, query }) {
    const provider = await providerFor(services, query);
    if (!provider) return { provider: null };
    const { name, issuer } = provider;
    const loginUrl = `${serviceUrl(services.settings)}/auth/login?${new URLSearchParams({ org: name })}`;
    return { provider: { name, host: new URL(issuer).host, loginUrl } };
  },
});

const claim = defineRoute({
  id: 'claimSession',
  method: 'post',
  path: '/auth/token',
  summary: 'Trade the code that `podpath login` was sent for a session',
  permission: 'public',
  body: z.strictObject({ code: randomText, verifier: randomText }),
  bodyLimits: { sentBytes: 1024, inflatedBytes: 1024, values: 10 },
  status: 201,
  response: cliSessionSchema,
  problems: ['unauthorized'],
  async handle({ services: { db, now }, body }) {
    const challenge = createHash('sha256').update(body.verifier).digest('base64url');
    const claimed = await claimSession(db, claimOf(body.code, challenge), now());
    if (!claimed) throw new Problem('unauthorized', 'This code is wrong, used or too old. Sign in again.');
    return { session: presentSession(claimed.session), secret: claimed.secret };
  },
});

const logout = defineRoute({
  id: 'signOut',
  method: 'post',
  path: '/auth/logout',
  summary: "End the caller's own session",
  permission: 'read',
  problems: ['conflict'],
  async handle({ ctx, credential, services, access, http }) {
    if (credential.type !== 'session') throw new Problem('conflict', 'A key has no session. An admin can revoke it.');
    await endSession(ctx, credential.id);
    access.forgetAll();
    cookieJar(http, services.settings).remove(SESSION_COOKIE);
  },
});

export function authRoutes(services: Services): Route[] {
  const { settings, db, now } = services;
  const clientOf = rememberingDiscovery(services);
  const rates = new RateLimiter(now);

  /** These routes call a provider on behalf of anyone who asks. */
  function checkRate(http: Context, orgId: string): void {
    rates.take(`${orgId} ${remoteAddressOf(http, settings.trustedProxies)}`, SIGN_IN_RATE, 'address that signs in');
  }

  const login = defineRoute({
    id: 'beginSignIn',
    method: 'get',
    path: '/auth/login',
    summary: "Send a browser to its organisation's OpenID provider",
    permission: 'public',
    query: visitorQuery.extend({
      port: z.coerce
        .number()
        .int()
        .min(1024)
        .max(65_535)
        .optional()
        .describe('Where `podpath login` listens on 127.0.0.1.'),
      challenge: randomText.optional().describe("The SHA-256 of that command's verifier."),
    }),
    status: 302,
    problems: ['not-found', 'unauthorized', 'rate-limited'],
    handle: ({ query, http }) =>
      withFailurePage(http, async () => {
        const { next = '/', port, challenge } = query;
        if ((port === undefined) !== (challenge === undefined)) {
          throw new Problem('invalid-request', 'Give both port and challenge, or neither.');
        }
        const provider = await providerFor(services, query);
        if (!provider) throw new Problem('not-found', 'This organisation has no OpenID provider. Use an API key.');
        checkRate(http, provider.orgId);
        const { url, checks } = await blamingProvider('unauthorized', async () => (await clientOf(provider)).begin());
        keepAttempt(http, services, {
          ...checks,
          orgId: provider.orgId,
          providerId: provider.id,
          next: OWN_PATH.test(next) ? next : '/',
          cli: port && challenge ? { port, challenge } : undefined,
        });
        return http.redirect(url);
      }),
  });

  const callback = defineRoute({
    id: 'finishSignIn',
    method: 'get',
    path: '/auth/callback/{org}',
    summary: 'Take a browser back from the OpenID provider, and start its session',
    permission: 'public',
    params: z.object({ org: z.string().max(256).describe("The organisation's id.") }),
    query: z.object({ state: z.string().max(256).default('') }),
    status: 302,
    problems: ['unauthorized', 'forbidden', 'rate-limited'],
    handle: ({ params, query, requestId, http }) =>
      withFailurePage(http, async () => {
        const attempt = takeAttempt(http, services, query.state);
        if (attempt?.orgId !== params.org) {
          const address = new URL(redirectUriOf(services, '')).origin;
          throw new Problem('unauthorized', `This sign-in is over, or did not begin in this browser at ${address}.`);
        }
        const provider = await findProvider({ db, orgId: attempt.orgId });
        if (provider?.id !== attempt.providerId) {
          throw new Problem('unauthorized', "The organisation's sign-in was changed meanwhile.");
        }
        checkRate(http, provider.orgId);
        const { person, groups } = await blamingProvider('unauthorized', async () =>
          (await clientOf(provider)).finish(new URL(http.req.url).search, attempt),
        );
        const grant = provider.groups.find(({ group }) => groups.includes(group));
        if (!grant) {
          const sent = groups.length > 0 ? `lists ${groups.slice(0, 20).join(', ')}` : 'is missing or empty';
          const detail = `${person.name} is in no group that may use podpath. The claim "${provider.groupsClaim}" ${sent}.`;
          throw new Problem('forbidden', detail);
        }
        const access = { db, now, requestId };
        if (attempt.cli) {
          const code = randomBytes(32).toString('base64url');
          await openSession(access, provider, person, grant, claimOf(code, attempt.cli.challenge));
          return http.redirect(`http://127.0.0.1:${attempt.cli.port}/?code=${code}`);
        }
        const { secret } = await openSession(access, provider, person, grant);
        // Strict does not spoil a link from an alert: the page itself needs no session, only its own calls do.
        cookieJar(http, settings).set(SESSION_COOKIE, secret, { sameSite: 'Strict', maxAge: provider.sessionSeconds });
        return http.redirect(serviceUrl(settings) + attempt.next);
      }),
  });

  return [choose, login, callback, claim, logout];
}
