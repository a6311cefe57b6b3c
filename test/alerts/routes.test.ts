import { openTestApi } from '@podpath/api/testing';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { MINUTE, openAlertsApi, openIncident, type Scene, startScene } from './harness.ts';

const api = await openAlertsApi();
let scene: Scene;
beforeEach(async () => {
  scene = await startScene(api);
});
afterAll(() => api.close());

const url = 'http://127.0.0.1:9/hook';

describe('channels', () => {
  it('shows the signing secret once, and of the URL only its host', async () => {
    const { status, body } = await scene.call('POST', '/v1/channels', { type: 'webhook', url });
    const { secret, ...channel } = body;
    expect([status, secret]).toEqual([201, expect.stringMatching(/^whsec_/)]);
    expect(channel).toMatchObject({ type: 'webhook', target: '127.0.0.1:9', enabled: true });
    expect(await scene.ok('GET', `/v1/channels/${channel.name}`)).toEqual(channel);
    expect(await scene.ok('GET', '/v1/channels')).toEqual({ data: [channel], nextCursor: null });
  });

  it('can be put again and again, with no change and no second secret', async () => {
    const put = (fields) => scene.call('PUT', '/v1/channels/ops', { type: 'webhook', url, ...fields });
    const [first, second] = [await put(), await put()];
    expect([first.status, second.status]).toEqual([201, 200]);
    expect({ ...second.body, secret: first.body.secret }).toEqual(first.body);
    expect(second.body.secret).toBeUndefined();
    const changes = await api.services.db.execute(`select 1 from audit_entries where action = 'channel.updated'`);
    expect(changes.rows).toEqual([]);
    expect((await put({ filter: { rules: ['dns-down'] } })).body.filter).toEqual({ rules: ['dns-down'] });
    expect((await put({ type: 'slack' })).body.code).toBe('conflict');
    expect((await scene.call('POST', '/v1/channels', { name: 'ops', type: 'slack', url })).body.code).toBe(
      'name-taken',
    );
  });

  it.each([
    [{ type: 'email', url }, /type/],
    [{ type: 'webhook' }, /needs url/],
    [{ type: 'webhook', url: 'hooks.example/x' }, /url/],
    [{ type: 'webhook', url: 'ftp://127.0.0.1/' }, /url/],
    [{ type: 'webhook', url, secret: 'short' }, /secret/],
    [{ type: 'webhook', url, filter: { severity: 'critical' } }, /severity/],
  ])('refuses %j', async (body, cause) => {
    const reply = await scene.call('POST', '/v1/channels', body);
    expect([reply.status, reply.body.detail]).toEqual([400, expect.stringMatching(cause)]);
    expect((await scene.ok('GET', '/v1/channels')).data).toEqual([]);
  });

  it('refuses a private address by default', async () => {
    const guarded = await openTestApi();
    onTestFinished(() => guarded.close());
    const { status, body } = await (await guarded.newOrg()).call('POST', '/v1/channels', { type: 'webhook', url });
    expect([status, body.detail]).toEqual([400, expect.stringContaining('PODPATH_ALLOW_PRIVATE_WEBHOOKS')]);
  });

  it('sends a test message, and says when it did not arrive', async () => {
    const hook = await scene.addChannel();
    expect(await scene.ok('POST', `${hook.path}/test`)).toMatchObject({ kind: 'test', status: 'delivered' });
    expect(hook.types()).toEqual(['channel.test']);
    hook.receiver.answerWith(500);
    expect(await scene.ok('POST', `${hook.path}/test`)).toMatchObject({
      status: 'failed',
      attempts: [{ httpStatus: 500 }],
    });
  });

  it('rotates a secret with an overlap', async () => {
    const hook = await scene.addChannel();
    const { secret } = await scene.ok('POST', `${hook.path}/secret`);
    await scene.ok('POST', `${hook.path}/test`);
    const [{ body, headers }] = hook.receiver.requests;
    expect(secret).not.toBe(hook.secret);
    expect(new Webhook(secret).verify(body, headers)).toEqual(new Webhook(hook.secret).verify(body, headers));
  });

  it('does not send a stored token to a new URL', async () => {
    const { path, receiver } = await scene.addChannel({ type: 'alertmanager', token: 'hush' });
    await scene.ok('POST', `${path}/test`);
    await scene.ok('PATCH', path, { url: `${receiver.url}/elsewhere` });
    await scene.ok('POST', `${path}/test`);
    expect(receiver.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer hush', undefined]);
  });
});

describe('silences', () => {
  it('go from scheduled through active to ended', async () => {
    const times = { startsAt: scene.fromNow(MINUTE), endsAt: scene.fromNow(9 * MINUTE) };
    const { id, status } = await scene.ok('POST', '/v1/silences', { matchers: { clusters: ['prod'] }, ...times });
    const listed = async (wanted) => (await scene.ok('GET', `/v1/silences?status=${wanted}`)).data;
    expect([status, await listed('active')]).toEqual(['scheduled', []]);
    api.clock.now += MINUTE;
    expect(await listed('active')).toMatchObject([{ id, status: 'active' }]);
    await scene.ok('DELETE', `/v1/silences/${id}`);
    expect(await listed('ended')).toMatchObject([{ id, status: 'ended' }]);
  });

  it.each([
    [{ matchers: { labels: {} } }, /at least one/],
    [{ matchers: { clusters: ['prod'], nodes: [] } }, /nodes/],
    [{ matchers: { clusters: ['prdo'] } }, /no cluster prdo/],
    [{ matchers: { rules: ['dns-down'] }, endsAt: '2020-01-01T00:00:00Z' }, /endsAt/],
  ])('refuse %j', async (body, cause) => {
    const reply = await scene.call('POST', '/v1/silences', { endsAt: scene.fromNow(MINUTE), ...body });
    expect(reply.body.detail).toMatch(cause);
  });
});

it('lets a key that is limited by label neither mute nor see the rest', async () => {
  const { key } = await scene.ok('POST', '/v1/keys', { role: 'responder', clusterLabels: { env: 'dev' } });
  const limited = api.as(key);
  const hook = await scene.addChannel();
  const silence = (matchers) => limited('POST', '/v1/silences', { matchers, endsAt: scene.fromNow(MINUTE) });
  expect((await silence({ labels: { env: 'prod' } })).status).toBe(403);
  expect((await silence({ rules: ['endpoint-unreachable'] })).status).toBe(201);

  await scene.open();
  const own = await openIncident(scene.ctx, await scene.addCluster('dev', { env: 'dev' }));
  await scene.run();
  expect(hook.receiver.requests.map(({ json }) => json.data.cluster.name)).toEqual(['prod']);
  await scene.run(MINUTE);
  expect((await limited('GET', '/v1/deliveries')).body.data).toMatchObject([{ incidentId: own.id }]);
  expect((await limited('GET', '/v1/channels')).body.data).toEqual([]);
});

it("answers 404 for another organisation's channel, delivery and silence", async () => {
  const hook = await scene.addChannel();
  const delivery = await scene.ok('POST', `${hook.path}/test`);
  const silence = await scene.ok('POST', '/v1/silences', { matchers: { nodes: ['a'] }, endsAt: scene.fromNow(MINUTE) });
  const stranger = await api.newOrg();
  for (const path of [hook.path, `/v1/deliveries/${delivery.id}`, `/v1/silences/${silence.id}`]) {
    expect([(await scene.call('GET', path)).status, (await stranger.call('GET', path)).status]).toEqual([200, 404]);
  }
});
