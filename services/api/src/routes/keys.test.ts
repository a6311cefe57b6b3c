import { ensureFirstOrg, recoverAdminKey } from '@podpath/store';
import { afterAll, expect, it } from 'vitest';
import { createApp } from '../app.ts';
import { OPERATOR_KEY, openTestApi } from '../testing/index.ts';

const api = await openTestApi();
afterAll(api.close);

it('lets the operator create an organisation, whose key is an admin', async () => {
  const created = await api.as(OPERATOR_KEY)('POST', '/v1/orgs', { name: 'acme' });
  expect(created.status).toBe(201);
  const me = await api.as(created.body.key)('GET', '/v1/me');
  expect(me.body).toMatchObject({ org: { id: created.body.id, name: 'acme' }, role: 'admin' });
});

it('shows a key once, records its use, and ends it at its expiry', async () => {
  const { call } = await api.newOrg();
  const expiresAt = new Date(api.clock.now + 1000).toISOString();
  const { body } = await call('POST', '/v1/keys', { name: 'ci', role: 'read-only', expiresAt });
  expect((await api.as(body.key)('GET', '/v1/me')).status).toBe(200);

  const listed = await call('GET', '/v1/keys');
  expect(listed.body.data.find(({ id }) => id === body.id).lastUsedAt).not.toBeNull();
  expect(JSON.stringify([listed.body, (await call('GET', '/v1/audit')).body])).not.toContain(body.key);

  api.clock.now += 1000;
  expect((await api.as(body.key)('GET', '/v1/me')).body.detail).toBe(`This key expired at ${expiresAt}.`);
});

it('revokes at once in this process, and within seconds in another', async () => {
  const { call } = await api.newOrg();
  const { body } = await call('POST', '/v1/keys', { role: 'responder' });
  const other = createApp(api.services);
  const askOther = async () =>
    (await other.request('/v1/me', { headers: { authorization: `Bearer ${body.key}` } })).status;
  expect(await askOther()).toBe(200);

  expect((await call('DELETE', `/v1/keys/${body.id}`)).status).toBe(204);
  expect((await api.as(body.key)('GET', '/v1/me')).status).toBe(401);
  api.clock.now += 3000;
  expect(await askOther()).toBe(401);
});

it('keeps the last admin key, which recovery replaces', async () => {
  const { id, call } = await api.newOrg();
  const me = await call('GET', '/v1/me');
  expect((await call('DELETE', `/v1/keys/${me.body.key.id}`)).body.code).toBe('conflict');

  const { key } = await recoverAdminKey(api.services, { org: id });
  api.clock.now += 3000;
  expect((await call('GET', '/v1/me')).status).toBe(401);
  expect((await api.as(key)('GET', '/v1/me')).body.org.id).toBe(id);
});

it('replaces the key from PODPATH_ADMIN_KEY when that changes, whatever its alphabet', async () => {
  const keys = ['the first admin key of all', 'der nächste Schlüssel für alle'];
  for (const key of keys) expect(await ensureFirstOrg(api.services, key)).toEqual({});
  const replies = keys.map((key) => api.as(Buffer.from(key).toString('latin1'))('GET', '/v1/me'));
  expect((await Promise.all(replies)).map(({ status }) => status)).toEqual([401, 200]);
});

it('pages through rows of one millisecond without a gap or a repeat', async () => {
  const { call } = await api.newOrg();
  for (let count = 0; count < 6; count++) await call('POST', '/v1/keys', { role: 'read-only' });
  const ids = [];
  for (let query = ''; query !== undefined; ) {
    const { body } = await call('GET', `/v1/keys?limit=3${query}`);
    ids.push(...body.data.map(({ id }) => id));
    query = body.nextCursor ? `&cursor=${body.nextCursor}` : undefined;
  }
  expect(new Set(ids).size).toBe(7);
  expect(ids).toHaveLength(7);
});

it('describes itself in OpenAPI', async () => {
  const { body } = await api.as()('GET', '/openapi.json');
  expect(body.paths['/v1/keys'].post['x-permission']).toBe('administer');
  expect(body.components.schemas.Key.properties.role.enum).toContain('responder');
});
