import { createHash } from 'node:crypto';
import { openTestApi, type TestApi } from '@podpath/api/testing';
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import {
  type Account,
  CLIENT,
  cookiesOf,
  GROUPS,
  type OpenIdProvider,
  startOpenIdProvider,
} from '../support/openid-provider.ts';

// Requests go straight to the app, so nothing has to answer at this name.
const SERVICE = 'https://podpath.test';
const LOGIN = `${SERVICE}/auth/login?org=acme`;

let api: TestApi;
let provider: OpenIdProvider;
let org: Awaited<ReturnType<TestApi['newOrg']>>;
let other: typeof org;

beforeAll(async () => {
  api = await openTestApi({ PODPATH_PUBLIC_URL: SERVICE, PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'true' });
  [org, other] = [await api.newOrg(), await api.newOrg()];
  provider = await startOpenIdProvider([(await org.call('GET', '/v1/sign-in')).body.redirectUri]);
  expect((await org.call('PUT', '/v1/sign-in', { ...provider.settings, name: 'acme' })).body.provider.name).toBe(
    'acme',
  );
  await org.call('POST', '/v1/clusters', { name: 'shop', labels: { team: 'apps' } });
  await org.call('POST', '/v1/clusters', { name: 'core' });
});
afterEach(() => {
  Object.assign(provider.faults, { claims: undefined, badSignature: false });
  api.clock.now += 5000;
});
afterAll(async () => {
  provider?.close();
  await api?.close();
});

const send = async (url: string, init?: RequestInit) => api.app.request(url, init);
const signIn = (account: Account, url = LOGIN) => provider.signIn(url, account, send);

async function browserOf(account: Account) {
  const cookie = cookiesOf(await signIn(account));
  return async (method: string, path: string, body?: object, headers: object = { 'sec-fetch-site': 'same-origin' }) => {
    const response = await send(path, { method, headers: { cookie, ...headers }, body: JSON.stringify(body) });
    return { status: response.status, body: response.status === 204 ? undefined : await response.json() };
  };
}

/** A sign-in that has got as far as the provider's answer. */
async function halfway() {
  const begun = await send(LOGIN);
  const back = new URL(await provider.authorise(begun.headers.get('location'), 'admin'));
  return { back, finish: (url: URL | string = back) => send(String(url), { headers: { cookie: cookiesOf(begun) } }) };
}

async function expectRefused(response: Response, cause: RegExp, status = 401) {
  expect(await response.text()).toMatch(cause);
  expect([response.status, cookiesOf(response)]).toEqual([status, '']);
}

it('gives a person the role and the clusters of the first group that is theirs, and logs their name', async () => {
  const apps = await browserOf('apps');
  expect((await apps('GET', '/v1/me')).body).toMatchObject({
    role: 'admin',
    actor: { type: 'person', name: 'apps@example.com' },
  });
  expect((await apps('GET', '/v1/clusters')).body.data.map(({ name }) => name)).toEqual(['shop']);
  expect((await apps('GET', '/v1/keys')).status).toBe(403);
  await apps('PATCH', '/v1/clusters/shop', { kubectlContext: 'shop' });
  const actions = async (query: string) =>
    (await org.call('GET', `/v1/audit?${query}`)).body.data.map(({ action }) => action);
  expect((await actions('actor=Apps@example.com')).sort()).toEqual(['cluster.updated', 'session.started']);
  expect((await actions('action=cluster&target=shop')).sort()).toEqual(['cluster.created', 'cluster.updated']);
  expect(await actions(`from=${new Date(api.clock.now + 1).toISOString()}`)).toEqual([]);
  await expectRefused(await signIn('guest'), /guest@example.com is in no group/, 403);
});

it('keeps the session from scripts, plain HTTP, sibling domains and other sites', async () => {
  const cookie = (await signIn('admin')).headers.getSetCookie().find((each) => each.includes('_session='));
  expect(cookie).toMatch(/^__Host-podpath_session=pps_\w+; Max-Age=43200; Path=\/; HttpOnly; Secure; SameSite=Strict$/);
  const admin = await browserOf('admin');
  const change = async (headers: object) => (await admin('PATCH', '/v1/clusters/core', {}, headers)).status;
  const foreign = [
    {},
    { origin: 'https://other.test' },
    { origin: 'null' },
    { 'sec-fetch-site': 'same-site', origin: SERVICE },
  ];
  for (const headers of foreign) expect(await change(headers), JSON.stringify(headers)).toBe(403);
  expect(await change({ origin: SERVICE })).toBe(200);
  expect((await admin('GET', '/v1/me', undefined, { 'sec-fetch-site': 'cross-site' })).status).toBe(403);
  expect((await send('/v1/me', { headers: { cookie: `__Host-podpath_session=${org.key}` } })).status).toBe(401);
});

it.each([
  ['/incidents/1?tab=fix#top', '/incidents/1?tab=fix#top'],
  ...['//other.test', '/\\other.test', 'https://other.test', '.other.test', '@other.test', '/\t/other.test'].map(
    (next) => [next, '/'],
  ),
])('sends a browser that asked for %j to %s', async (next, path) => {
  const response = await signIn('viewer', `${LOGIN}&${new URLSearchParams({ next })}`);
  expect(response.headers.get('location')).toBe(SERVICE + path);
});

it('refuses a wrong state, another browser, a late return, and a return to another organisation', async () => {
  const { back, finish } = await halfway();
  const notBegun = /did not begin in this browser/;
  await expectRefused(await finish(back.href.replace(/state=([\w-]+)/, 'state=$1x')), notBegun);
  await expectRefused(await send(back.href), notBegun);
  await expectRefused(await finish(back.href.replace(org.id, other.id)), notBegun);
  api.clock.now += 601_000;
  await expectRefused(await finish(), notBegun);
});

it("refuses a code that was used, or that came from another person's sign-in", async () => {
  const [first, second] = [await halfway(), await halfway()];
  second.back.searchParams.set('code', (await halfway()).back.searchParams.get('code'));
  await expectRefused(await second.finish(), /invalid_grant/);
  expect((await first.finish()).status).toBe(302);
  await expectRefused(await first.finish(), /invalid_grant/);
});

it.each([
  ['iss', 'http://127.0.0.1:9'],
  ['aud', 'another-client'],
  ['exp', Math.floor(Date.now() / 1000) - 3600],
  ['nonce', 'of-another-sign-in'],
])('refuses an ID token with a wrong %s', async (claim, value) => {
  provider.faults.claims = { [claim]: value };
  await expectRefused(await signIn('admin'), new RegExp(`&quot;${claim}&quot;`));
});

it('refuses an ID token with a wrong signature, and takes no unproved address for a name', async () => {
  provider.faults.claims = { email: 'admin@example.com', email_verified: false };
  expect((await (await browserOf('viewer'))('GET', '/v1/me')).body.actor.name).toBe('viewer');
  provider.faults.badSignature = true;
  await expectRefused(await signIn('admin'), /signature/);
});

it('ends a session at sign-out, at its expiry, when an admin ends it, and when the groups change', async () => {
  const endings = [
    (browser) => browser('POST', '/auth/logout'),
    () => (api.clock.now += 12 * 3_600_000),
    async (browser) => org.call('DELETE', `/v1/sessions/${(await browser('GET', '/v1/me')).body.key.id}`),
    () =>
      org.call('PUT', '/v1/sign-in', { ...provider.settings, clientSecret: undefined, groups: GROUPS.toReversed() }),
  ];
  for (const end of endings) {
    const browser = await browserOf('oncall');
    await org.call('PUT', '/v1/sign-in', provider.settings);
    expect((await browser('GET', '/v1/me')).status).toBe(200);
    await end(browser);
    expect((await browser('GET', '/v1/me')).status).toBe(401);
  }
  expect((await signIn('oncall')).status).toBe(302);
});

it('hands the command line its session once, and only with its verifier', async () => {
  const verifier = 'v'.repeat(43);
  const challenge = createHash('sha256').update(verifier).digest('base64url');
  async function newCode() {
    const response = await signIn('oncall', `${LOGIN}&port=4567&challenge=${challenge}`);
    expect(cookiesOf(response)).toBe('');
    return /^http:\/\/127\.0\.0\.1:4567\/\?code=(.+)$/.exec(response.headers.get('location'))[1];
  }
  const claim = (body: object) => api.as()('POST', '/auth/token', body);
  const [code, late] = [await newCode(), await newCode()];
  expect((await claim({ code, verifier: challenge })).status).toBe(401);
  const { secret } = (await claim({ code, verifier })).body;
  expect((await api.as(secret)('GET', '/v1/me')).body.role).toBe('responder');
  expect((await claim({ code, verifier })).status).toBe(401);
  api.clock.now += 61_000;
  expect((await claim({ code: late, verifier })).status).toBe(401);
});

it("keeps an organisation's sign-in name and secret to itself", async () => {
  expect((await other.call('PUT', '/v1/sign-in', { ...provider.settings, name: 'acme' })).body.code).toBe('name-taken');
  const shown = [await org.call('GET', '/v1/sign-in'), await org.call('GET', '/v1/audit?action=sign-in')];
  expect(JSON.stringify(shown)).not.toContain(CLIENT.clientSecret);
});

it('calls the provider through the guarded client', async () => {
  api.services.settings.allowPrivateWebhooks = false;
  const reply = await other.call('PUT', '/v1/sign-in', {
    ...provider.settings,
    issuer: provider.issuer.replace('http', 'https'),
  });
  api.services.settings.allowPrivateWebhooks = true;
  expect([reply.status, reply.body.detail]).toEqual([400, expect.stringContaining('PODPATH_ALLOW_PRIVATE_WEBHOOKS')]);
});

it('warns of a mistyped query parameter', async () => {
  const { status, body } = await org.call('GET', '/v1/incidents?stauts=open');
  expect([status, body.warnings]).toEqual([200, ['There is no query parameter "stauts". Did you mean "status"?']]);
});
