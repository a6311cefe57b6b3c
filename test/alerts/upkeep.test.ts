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
