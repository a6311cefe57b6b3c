import { hashSecret } from '@podpath/store';
import { afterAll, expect, it } from 'vitest';
import { openTestApi } from '../testing/index.ts';

const api = await openTestApi({
  PODPATH_KEY_RATE: '4',
  PODPATH_TOKEN_RATE: '4',
  PODPATH_ORG_RATE: '10',
  PODPATH_MAX_CLUSTERS: '3',
});
afterAll(api.close);

const canReport = async (token: string) =>
  (await api.as(token)('POST', '/v1/reports', { version: 1, kind: 'chunks' })).status;

it('registers a cluster with the command that installs its reporters, and what that still lacks', async () => {
  const { call } = await api.newOrg();
  const { status, body } = await call('POST', '/v1/clusters', { name: 'prod' });
  expect(status).toBe(201);
  expect(body.install.command).toContain(`token=${body.token}`);
  expect(body.install.missing.join()).toMatch(/IMAGE.*PODPATH_PUBLIC_URL/);
  expect((await call('GET', `/v1/clusters/${body.id}/health`)).body).toMatchObject({
    status: 'unknown',
    evaluatedAt: null,
  });
  expect((await call('GET', '/v1/clusters/prod')).body.token).toBeUndefined();
  expect((await call('POST', '/v1/clusters', { name: 'prod' })).body.code).toBe('name-taken');
});

it('refuses a cluster past the limit, and still brings the others in line', async () => {
  const { call } = await api.newOrg();
  for (const name of ['a', 'b', 'c']) await call('POST', '/v1/clusters', { name });
  const refusal = { status: 422, code: 'too-many-clusters', detail: expect.stringContaining('3 clusters') };
  expect((await call('POST', '/v1/clusters', { name: 'd' })).body).toMatchObject(refusal);
  expect((await call('PUT', '/v1/clusters/d')).body).toMatchObject(refusal);
  expect((await call('PUT', '/v1/clusters/a')).status).toBe(200);
  await call('DELETE', '/v1/clusters/a');
  expect((await call('PUT', '/v1/clusters/d')).status).toBe(201);
});

it('applies the same PUT twice without a change, and rotates to a new hash with an overlap', async () => {
  const { call } = await api.newOrg();
  const put = (token: string) =>
    call('PUT', '/v1/clusters/prod', { labels: { env: 'prod' }, tokenHash: hashSecret(token) });
  const actions = async () => (await call('GET', '/v1/audit')).body.data.map(({ action }) => action).sort();
  expect((await put('first')).status).toBe(201);
  const before = await actions();
  expect(before).toEqual(['cluster.created', 'key.created', 'org.created', 'token.created']);
  expect((await put('first')).status).toBe(200);
  expect(await actions()).toEqual(before);

  await put('second');
  api.clock.now += 3000;
  expect([await canReport('first'), await canReport('second')]).toEqual([200, 200]);
  api.clock.now += 86_400_000;
  expect([await canReport('first'), await canReport('second')]).toEqual([401, 200]);
});

it("never lets a tokenHash take over another cluster's token", async () => {
  const [owner, other] = [await api.newOrg(), await api.newOrg()];
  const { token } = (await owner.call('POST', '/v1/clusters', { name: 'prod' })).body;
  expect((await other.call('PUT', '/v1/clusters/prod', { tokenHash: hashSecret(token) })).status).toBe(409);
  expect((await other.call('GET', '/v1/clusters')).body.data).toEqual([]);
});

it('ends a token at once, by rotation without an overlap or by revoking it', async () => {
  const { call } = await api.newOrg();
  const first = (await call('POST', '/v1/clusters', { name: 'prod' })).body;
  const second = (await call('POST', '/v1/clusters/prod/tokens', { overlapSeconds: 0 })).body;
  expect([await canReport(first.token), await canReport(second.token)]).toEqual([401, 200]);
  await call('DELETE', `/v1/clusters/prod/tokens/${second.id}`);
  expect(await canReport(second.token)).toBe(401);
});

it('holds a key that is limited by label to its own clusters', async () => {
  const { call } = await api.newOrg();
  for (const team of ['red', 'blue']) await call('POST', '/v1/clusters', { name: team, labels: { team } });
  const limited = api.as((await call('POST', '/v1/keys', { role: 'admin', clusterLabels: { team: 'red' } })).body.key);

  expect((await limited('GET', '/v1/clusters')).body.data).toMatchObject([{ name: 'red' }]);
  expect((await limited('GET', '/v1/metrics')).body).not.toContain('blue');
  expect((await limited('PUT', '/v1/clusters/blue', { labels: { team: 'red' } })).status).toBe(404);
  expect((await limited('PATCH', '/v1/clusters/red', { labels: {} })).status).toBe(403);
  expect((await limited('POST', '/v1/clusters', { name: 'other' })).status).toBe(403);
  expect((await limited('POST', '/v1/keys', { role: 'admin' })).status).toBe(403);
  expect((await call('GET', '/v1/clusters?labels=team=blue')).body.data).toMatchObject([{ name: 'blue' }]);
});

it('slows down a noisy token, then a noisy organisation, and no one else', async () => {
  const [noisy, neighbour] = [await api.newOrg(), await api.newOrg()];
  const tokens = [];
  for (const name of ['a', 'b', 'c']) tokens.push((await noisy.call('POST', '/v1/clusters', { name })).body.token);
  const flood = async (token: string) => {
    for (let sent = 0; sent < 25; sent++) await canReport(token);
    return api.as(token)('POST', '/v1/reports');
  };

  const refused = await flood(tokens[0]);
  expect(refused.body).toMatchObject({ status: 429, detail: 'The limit is 4 requests a second for each token.' });
  expect(refused.headers.get('retry-after')).toBe('1');
  expect(await canReport(tokens[1])).toBe(200);
  for (const token of tokens) await flood(token);
  expect((await noisy.call('GET', '/v1/me')).body.detail).toContain('for each organisation');
  expect((await neighbour.call('GET', '/v1/me')).status).toBe(200);
  api.clock.now += 1000;
  expect(await canReport(tokens[0])).toBe(200);
});

it.each([
  ['GET', '/v1/clusters?limit=1001', 400, 'from 1 to 1000'],
  ['GET', '/v1/clusters?cursor=nonsense', 400, 'nextCursor'],
  ['GET', '/v1/clusters/prod/health?at=yesterday', 400, 'RFC 3339'],
  ['GET', '/v1/clusters/prod/health?at=2026-01-01T00:00:00+02:00', 400, 'has not reported yet'],
  ['PATCH', '/v1/clusters', 405, 'POST'],
  ['GET', '/v1/nothing', 404, '/openapi.json'],
])('answers %s %s with a problem that says why', async (method, path, status, cause) => {
  const { call } = await api.newOrg();
  await call('POST', '/v1/clusters', { name: 'prod' });
  const { headers, body } = await call(method, path);
  expect(headers.get('content-type')).toBe('application/problem+json');
  expect(body).toMatchObject({
    status,
    detail: expect.stringContaining(cause),
    requestId: headers.get('x-request-id'),
  });
});
