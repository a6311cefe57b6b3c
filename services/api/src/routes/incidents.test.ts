import { randomUUID } from 'node:crypto';
import { finding } from '@podpath/alerts/testing';
import { createCluster, incidents } from '@podpath/store';
import { afterAll, expect, it } from 'vitest';
import { openTestApi } from '../testing/index.ts';

const api = await openTestApi();
afterAll(api.close);

it('says which silences mute an open incident, and until when', async () => {
  const { ctx, call } = await api.newOrg();
  const { cluster } = await createCluster(ctx, { name: 'prod', labels: {} });
  const [open, resolved] = [randomUUID(), randomUUID()];
  const found = finding({ nodes: ['a', 'b'] });
  const { now } = api.clock;
  const row = {
    ...found,
    orgId: ctx.orgId,
    clusterId: cluster.id,
    finding: found,
    tracking: { paths: [], onsets: [] },
    updatedAt: now,
  };
  await ctx.db.insert(incidents).values([
    { ...row, id: open, openedAt: now },
    { ...row, id: resolved, openedAt: now - 1, resolvedAt: now },
  ]);
  const silence = async (node: string, ms: number) =>
    (await call('POST', '/v1/silences', { matchers: { nodes: [node] }, endsAt: new Date(now + ms) })).body;
  const listed = async () => (await call('GET', '/v1/incidents')).body.data.map(({ silenced }) => silenced);

  const longer = await silence('a', 2000);
  expect(await listed()).toEqual([null, null]);

  const shorter = await silence('b', 1000);
  const silenced = { by: [longer.id, shorter.id], until: shorter.endsAt };
  expect(await listed()).toEqual([silenced, null]);
  expect((await call('GET', `/v1/incidents/${open}`)).body.silenced).toEqual(silenced);

  api.clock.now += 1000;
  expect(await listed()).toEqual([null, null]);
});
