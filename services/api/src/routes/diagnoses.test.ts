import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, it } from 'vitest';
import { openTestApi } from '../testing/index.ts';

const api = await openTestApi();
afterAll(api.close);
const owner = await api.newOrg();
const { key } = (await owner.call('POST', '/v1/keys', { name: 'reader', role: 'read-only' })).body;

const PASTE = readFileSync(new URL('../../../../test/incidents/pastes/multicloud.md', import.meta.url));

async function post(body, query = '') {
  const headers = { authorization: `Bearer ${key}` };
  const response = await api.app.request(`/v1/diagnoses${query}`, { method: 'POST', headers, body });
  return { status: response.status, body: await response.json() };
}

it.each([
  ['text', PASTE],
  ['a compressed file', gzipSync(PASTE)],
])('diagnoses %s for any key, and stores nothing', async (_, body) => {
  const stored = () =>
    Promise.all(['audit', 'clusters'].map(async (list) => (await owner.call('GET', `/v1/${list}`)).body));
  const before = await stored();

  const reply = await post(body, '?symptom=dns:vps-001&symptom=dns:vps-002,service:web-c');

  expect(reply.body).toMatchObject({ status: 'broken', toSettle: expect.arrayContaining([expect.anything()]) });
  expect(reply.body.findings[0]).toMatchObject({ rule: 'endpoint-unreachable', nodes: ['vps-001', 'vps-002'] });
  expect(reply.body.input.read.filter(({ source }) => source.startsWith('symptom'))).toHaveLength(3);
  expect(await stored()).toEqual(before);
});

it.each([
  ['nothing', '', 400, 'there is nothing to read'],
  ['a cut archive', gzipSync(PASTE).subarray(0, 100), 400, 'damaged, cut off'],
  ['more than 8 MiB', Buffer.alloc(8 * 2 ** 20 + 1), 413, 'The limit is 8388608 bytes'],
  ['what unpacks to too much', gzipSync(Buffer.alloc(17 * 2 ** 20, ' ')), 413, 'more than 16 MB'],
  ['too many lines', '\n'.repeat(300_001), 413, 'more than 300000 lines'],
  ['too much YAML', `kind: Node\nnote: ${'x'.repeat(2 ** 20)}`, 413, 'more than 1 MB of YAML'],
])('refuses %s with the cause', async (_, body, status, detail) => {
  expect(await post(body)).toMatchObject({ status, body: { detail: expect.stringContaining(detail) } });
});
