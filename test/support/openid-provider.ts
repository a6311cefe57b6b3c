// A real OpenID provider (oidc-provider) on loopback. Its sign-in form takes any name in ACCOUNTS, with no password.
import { createSign, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider from 'oidc-provider';

export const CLIENT = { clientId: 'podpath', clientSecret: 'a client secret, with + and % in it' };

/** Each account's groups. */
const ACCOUNTS = { admin: ['platform'], apps: ['staff', 'apps'], oncall: ['on-call'], viewer: ['staff'], guest: [] };
export type Account = keyof typeof ACCOUNTS;

export const GROUPS = [
  { group: 'platform', role: 'admin' },
  { group: 'apps', role: 'admin', clusterLabels: { team: 'apps' } },
  { group: 'on-call', role: 'responder' },
  { group: 'staff', role: 'read-only' },
];

const FORM = '<!doctype html><title>Provider</title><form><label>Account <input name="account"></label></form>';

export async function startOpenIdProvider(redirectUris: string[], host = '127.0.0.1') {
  const server = createServer().listen(0, host);
  await once(server, 'listening');
  const issuer = `http://${host}:${(server.address() as AddressInfo).port}`;
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const provider = new Provider(issuer, {
    clients: [{ client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: redirectUris }],
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    cookies: { keys: ['the cookie key of the tests'] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    claims: { email: ['email', 'email_verified'], groups: ['groups'], profile: ['name'] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: ACCOUNTS[sub] }),
    }),
  });

  /** To play a provider that is broken or set up wrongly: claims that replace those of its ID tokens. */
  const faults: { claims?: object; badSignature?: boolean } = {};
  provider.use(async (http, next) => {
    await next();
    if (!http.body?.id_token || !(faults.claims || faults.badSignature)) return;
    const [header, payload, oldSignature] = http.body.id_token.split('.');
    const claims = { ...JSON.parse(Buffer.from(payload, 'base64url').toString()), altered: true, ...faults.claims };
    const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString('base64url')}`;
    const signature = faults.badSignature
      ? oldSignature
      : createSign('sha256').update(signed).sign(privateKey, 'base64url');
    http.body = { ...http.body, id_token: `${signed}.${signature}` };
  });

  const answer = provider.callback();
  server.on('request', async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    if (!pathname.startsWith('/interaction/')) return answer(request, response);
    const accountId = searchParams.get('account');
    if (!accountId) return response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
    const grant = new provider.Grant({ accountId, clientId: CLIENT.clientId });
    grant.addOIDCScope('openid email profile groups');
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });

  /** Signs in as a browser would, from the provider's first address, and returns where it sends the browser back to. */
  async function authorise(start: string, account: Account): Promise<string> {
    let url = start;
    const cookies = new Map<string, string>();
    while (url.startsWith(`${issuer}/`)) {
      const address = url.includes('/interaction/') ? `${url}?account=${account}` : url;
      const response = await fetch(address, {
        redirect: 'manual',
        headers: { cookie: [...cookies.values()].join('; ') },
      });
      for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
      const location = response.headers.get('location');
      if (!location) throw new Error(`the provider answered ${response.status}: ${await response.text()}`);
      url = new URL(location, issuer).href;
    }
    return url;
  }

  /** The whole flow, from podpath's /auth/login. Returns the answer of its callback. */
  async function signIn(loginUrl: string, account: Account, send: Send = fetch): Promise<Response> {
    const begun = await send(loginUrl, { redirect: 'manual' });
    const back = await authorise(begun.headers.get('location'), account);
    return send(back, { redirect: 'manual', headers: { cookie: cookiesOf(begun) } });
  }

  function close(): void {
    server.close();
    server.closeAllConnections();
  }

  return { issuer, settings: { issuer, ...CLIENT, groups: GROUPS }, faults, authorise, signIn, close };
}

export type OpenIdProvider = Awaited<ReturnType<typeof startOpenIdProvider>>;
type Send = (url: string, init: RequestInit) => Response | Promise<Response>;

/** The cookies that an answer sets, as a browser would send them back. */
export function cookiesOf(response: Response): string {
  const pairs = response.headers.getSetCookie().map((cookie) => cookie.split(';')[0]);
  return pairs.filter((pair) => !pair.endsWith('=')).join('; ');
}
