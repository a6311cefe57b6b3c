// What keeps the status of channels, silences and deliveries true.
import { afterAll, beforeEach, expect, it } from 'vitest';
import { openAlertsApi, type Scene, startScene } from './harness.ts';

const api = await openAlertsApi();
afterAll(api.close);
let scene: Scene;
beforeEach(async () => {
  scene = await startScene(api);
});

const silence = (matchers) => scene.ok('POST', '/v1/silences', { matchers, durationSeconds: 3600 });

it("lets a channel's status follow its last test", async () => {
  const hook = await scene.addChannel();
  const failingAfter = async (status: number) => {
    hook.receiver.answerWith(status, '');
    await scene.ok('POST', `${hook.path}/test`);
    return (await scene.ok('GET', hook.path)).failingSince;
  };
  expect(await failingAfter(500)).toBe(scene.fromNow(0));
  expect(await failingAfter(200)).toBeNull();
});

it('says what a delivery is about, and why it is held', async () => {
  const hook = await scene.addChannel();
  hook.receiver.answerWith(410, 'moved');
  await scene.open();
  await scene.run();
  expect((await hook.deliveries()).opened).toMatchObject({
    status: 'held',
    heldBecause: 'HTTP 410: moved',
    subject: { cluster: { name: 'prod' }, rule: 'endpoint-unreachable', summary: expect.stringContaining('vps-001') },
  });
});

it("measures a silence by the service's clock", async () => {
  expect((await silence({ nodes: ['a'] })).endsAt).toBe(scene.fromNow(3_600_000));
  for (const length of [{}, { durationSeconds: 1, endsAt: scene.fromNow(1000) }]) {
    const { body } = await scene.call('POST', '/v1/silences', { matchers: { nodes: ['a'] }, ...length });
    expect(body.detail).toContain('either endsAt or durationSeconds');
  }
});

it("ends a deleted cluster's silences, and keeps them for other clusters", async () => {
  await scene.addCluster('edge');
  const ids = [];
  for (const clusters of [['prod'], [scene.cluster.id], ['prod', 'edge']]) ids.push((await silence({ clusters })).id);
  await scene.ok('DELETE', '/v1/clusters/prod');
  expect(await Promise.all(ids.map((id) => scene.ok('GET', `/v1/silences/${id}`)))).toMatchObject([
    { status: 'ended' },
    { status: 'ended' },
    { status: 'active', matchers: { clusters: ['edge'] } },
  ]);
});

it('tells a key that is limited by label how many channels and silences it cannot see', async () => {
  await scene.addChannel();
  await silence({ clusters: ['prod'] });
  const { key } = await scene.ok('POST', '/v1/keys', { name: 'prod', role: 'admin', clusterLabels: { env: 'prod' } });
  for (const list of ['/v1/channels', '/v1/silences']) {
    expect((await api.as(key)('GET', list)).body).toEqual({ data: [], nextCursor: null, hidden: 1 });
    expect((await scene.ok('GET', list)).hidden).toBeUndefined();
  }
});

it.each([
  ['refuses', (response) => response.writeHead(403).end()],
  ['drops', (response) => response.destroy()],
])('counts an Alertmanager as working when its proxy %s requests for silences', async (_, turnAway) => {
  const channel = await scene.addChannel({ type: 'alertmanager' });
  channel.receiver.respond = (response, { path }) => (path === '/api/v2/alerts' ? response.end() : turnAway(response));
  await scene.open();
  await scene.run();
  await scene.ok('POST', '/v1/silences', { matchers: { clusters: ['prod'] }, durationSeconds: 7 * 86_400 });
  await scene.run();
  await scene.run(4 * 86_400_000);
  expect(channel.receiver.requests.filter(({ path }) => path.startsWith('/api/v2/silences'))).toHaveLength(2);
  expect(await scene.ok('GET', channel.path)).toMatchObject({ failingSince: null, disabledReason: null });
  expect((await channel.deliveries()).refresh).toMatchObject({
    status: 'delivered',
    attempts: [{ error: expect.stringContaining('its silence could not be set') }],
  });
});

it.each([
  ['relabelled', { labels: { env: 'lab' } }, { labels: { env: 'lab' } }],
  ['renamed', { name: 'lab' }, { clusters: ['lab'] }],
])('routes the open incidents of a cluster that is %s afresh, and quietly', async (_, patch, filter) => {
  const [told, newcomer] = [await scene.addChannel(), await scene.addChannel({ filter })];
  const incident = await scene.open();
  await incident.update({ summary: 'A detail has changed.' }, { notify: false });
  await scene.run();
  expect(newcomer.types()).toEqual([]);
  await scene.ok('PATCH', '/v1/clusters/prod', patch);
  await scene.run();
  expect([told.types(), newcomer.types()]).toEqual([['opened'], ['opened']]);
  const { data } = await scene.ok('GET', `/v1/incidents/${incident.id}/events`);
  expect(data.map(({ type }) => type)).toEqual(['incident.opened', 'incident.updated', 'alert.sent', 'alert.sent']);
});

it('alerts once a cluster is relabelled out of a silence', async () => {
  const hook = await scene.addChannel();
  await silence({ labels: { env: 'prod' } });
  await scene.open();
  await scene.run();
  expect(hook.types()).toEqual([]);
  await scene.ok('PUT', '/v1/clusters/prod', { labels: { env: 'lab' } });
  await scene.run();
  expect(hook.types()).toEqual(['opened']);
});

it("leaves the successor's silences alone when an archived cluster is deleted", async () => {
  await scene.ok('POST', '/v1/clusters/prod/archive');
  await scene.addCluster('prod');
  const { id } = await silence({ clusters: ['prod'] });
  await scene.ok('DELETE', `/v1/clusters/${scene.cluster.id}`);
  expect((await scene.ok('GET', '/v1/silences?status=active')).data).toMatchObject([{ id }]);
});

it("skips a fleet file's exception that ended long ago, unless it is stored", async () => {
  const exception = { name: 'old', cluster: 'prod', rule: 'mtu-mismatch', reason: 'A NIC swap is booked' };
  const ended = { exceptions: [{ ...exception, endsAt: scene.fromNow(-31 * 86_400_000) }] };
  const { changes, warnings } = await scene.ok('POST', '/v1/fleet', ended);
  expect(changes).toEqual([]);
  expect(warnings).toContainEqual(expect.stringContaining('old ended too long ago'));
  await scene.ok('POST', '/v1/fleet', { exceptions: [exception] });
  await scene.ok('POST', '/v1/fleet', ended);
  expect((await scene.ok('GET', '/v1/exceptions/old')).status).toBe('ended');
});
