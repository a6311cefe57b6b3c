import { incidentRemarks } from '@podpath/store';
import { eq } from 'drizzle-orm';
import { afterAll, expect, it } from 'vitest';
import { renderPostMortem } from '../../services/cli/src/output/incident.ts';
import { evaluateHandler } from '../../workers/src/evaluate/handler.ts';
import { captureFolder, regressedOnProd4, sendCapture } from '../support/captures.ts';
import { JOB, MINUTE, openAlertsApi, startScene } from './harness.ts';

const api = await openAlertsApi();
afterAll(api.close);
const evaluator = evaluateHandler(api.services);
const [CLEAN, BOTH, ONE] = [
  captureFolder('upgrade-os-2-clean'),
  captureFolder('upgrade-os-3-regressed'),
  regressedOnProd4(),
];

async function watchedCluster() {
  const scene = await startScene(api);
  const hook = await scene.addChannel({ name: 'ops' });
  const { id, token } = await scene.ok('POST', '/v1/clusters', { name: 'eu', labels: { team: 'red' } });
  /** Each a few seconds after the last. Returns the newest incident. */
  async function push(...folders: string[]) {
    for (const folder of folders) {
      api.clock.now += 10_000;
      await sendCapture(api.as(token), folder, api.clock.now);
      while (((await evaluator.run(id, JOB)) ?? Number.POSITIVE_INFINITY) <= api.clock.now);
      await scene.run(1);
    }
    const [newest] = (await scene.ok('GET', '/v1/incidents')).data;
    return scene.ok('GET', `/v1/incidents/${newest.id}`);
  }
  const events = async (incident, query = '') => scene.ok('GET', `/v1/incidents/${incident.id}/events${query}`);
  return { ...scene, hook, push, events };
}

it('remembers every node and every state of an incident that was mended node by node', async () => {
  const { push, events, ok, run } = await watchedCluster();
  const { id } = await push(CLEAN, BOTH);
  await run(1);
  await ok('POST', `/v1/incidents/${id}/acknowledge`, { note: 'Mending <b>prod-3</b>' });
  const incident = await push(ONE, CLEAN);
  await run(1);
  await ok('POST', `/v1/incidents/${id}/notes`, { note: 'Ticket filed' });
  expect(incident).toMatchObject({ status: 'resolved', finding: { nodes: ['prod-3', 'prod-4'] }, recurrence: null });

  const { data } = await events(incident, '?details=false');
  expect(data).toMatchObject([
    {
      type: 'incident.opened',
      summary: expect.stringContaining('Blamed on'),
      finding: { nodes: ['prod-3', 'prod-4'] },
    },
    { type: 'alert.sent', summary: 'The alert was sent to ops.' },
    { type: 'incident.acknowledged', actor: { type: 'key' }, note: 'Mending <b>prod-3</b>' },
    { type: 'incident.updated', summary: 'No longer at fault: prod-3.', finding: { nodes: ['prod-4'] } },
    { type: 'alert.sent', alert: { kind: 'updated' } },
    {
      type: 'incident.resolved',
      changes: expect.arrayContaining([
        expect.objectContaining({ node: 'prod-4', text: expect.stringContaining('de:64:28:50:af:3f') }),
      ]),
    },
    { type: 'alert.sent', alert: { kind: 'resolved' } },
    { type: 'incident.noted', note: 'Ticket filed' },
  ]);

  const paged = [];
  for (let cursor = ''; cursor !== null; ) {
    const page = await events(incident, `?details=false&limit=1${cursor && `&cursor=${cursor}`}`);
    paged.push(...page.data);
    cursor = page.nextCursor;
  }
  expect(paged).toEqual(data);

  const draft = renderPostMortem(incident, data);
  for (const part of [
    '# Post-mortem: vtep-mac-mismatch in eu',
    '- At fault: prod-3, prod-4',
    '  - Mending \\<b\\>prod-3',
    '    ip link set',
  ]) {
    expect(draft).toContain(part);
  }
});

it('dates the finding of an incident that spread by its spread, not its opening', async () => {
  const { push, events } = await watchedCluster();
  const incident = await push(CLEAN, ONE, BOTH, CLEAN);
  const spread = (await events(incident)).data.find(({ summary }) => summary.startsWith('Spread to prod-3.'));
  expect(incident.findingAt).toBe(spread.at);
  expect(incident.findingAt).not.toBe(incident.openedAt);
});

it("leads from the newest alert's incident to the live one, while a fault flaps", async () => {
  const { push, hook, ok } = await watchedCluster();
  const [broken, fixed] = ['multicloud', 'multicloud-fixed'].map(captureFolder);
  const live = await push(broken, fixed, broken, fixed, broken, fixed, broken);
  const [first, ...later] = hook.receiver.requests.map(({ json }) => json.data.incident.url.split('/').at(-1));
  expect(await ok('GET', `/v1/incidents/${later.at(-1)}`)).toMatchObject({
    status: 'resolved',
    recurrence: { id: live.id, sameAlert: true },
  });
  expect((await ok('GET', `/v1/incidents/${first}`)).recurrence).toMatchObject({ id: live.id, sameAlert: false });
});

it('takes an acknowledgement with no body, keeps the note of a second one, and shows those of an older release', async () => {
  const { open, ok, events, ctx } = await watchedCluster();
  const incident = await open();
  const path = `/v1/incidents/${incident.id}/acknowledge`;
  await ok('POST', path);
  await ok('POST', path, { note: 'Me too', other: 'ignored' });
  api.clock.now += 1;
  await ok('DELETE', path);
  const types = async () => (await events(incident)).data.map(({ type }) => type.replace('incident.', ''));
  expect(await types()).toEqual(['opened', 'acknowledged', 'noted', 'unacknowledged']);
  await ctx.db.delete(incidentRemarks).where(eq(incidentRemarks.incidentId, incident.id));
  expect(await types()).toEqual(['opened', 'acknowledged', 'unacknowledged']);
});

it('filters by time, label and the start of an id', async () => {
  const { push, open, ok, call, fromNow } = await watchedCluster();
  const past = await push(BOTH, CLEAN);
  api.clock.now += MINUTE;
  const live = await open();
  const found = async (query: string) => (await ok('GET', `/v1/incidents?${query}`)).data.map(({ id }) => id);
  expect(await found(`from=${past.resolvedAt}`)).toEqual([live.id, past.id]);
  expect(await found(`from=${fromNow(-1000)}&to=${fromNow(MINUTE)}`)).toEqual([live.id]);
  expect(await found(`to=${past.openedAt}`)).toEqual([past.id]);
  expect(await found('labels=team=red')).toEqual([past.id]);
  expect(await found(`idPrefix=${live.id.slice(0, 13).toUpperCase()}`)).toEqual([live.id]);
  expect((await call('GET', '/v1/incidents?labels=team=red,team=blue')).body.detail).toContain('one value for team');
  expect((await call('GET', `/v1/incidents?from=${fromNow(0)}&to=${past.openedAt}`)).status).toBe(400);
});

it('shows a cluster as silenced only while nothing in it can alert, also to a key that cannot see the silence', async () => {
  const { open, ok } = await watchedCluster();
  const { key } = await ok('POST', '/v1/keys', { name: 'k', role: 'read-only', clusterLabels: { env: 'prod' } });
  const seen = async (path: string) => (await api.as(key)('GET', path)).body;
  const { id } = await open({ nodes: ['a'] });
  const { endsAt } = await ok('POST', '/v1/silences', { matchers: { nodes: ['a'] }, durationSeconds: 60 });
  expect(await seen('/v1/clusters/prod')).toMatchObject({ silencedUntil: endsAt, silencedIncidentCount: 1 });
  expect((await seen(`/v1/incidents/${id}`)).silenced).toEqual({ by: [], until: endsAt });
  expect((await ok('GET', '/v1/clusters/eu')).silencedUntil).toBeNull();
  await open({ nodes: ['b'] });
  expect(await seen('/v1/clusters/prod')).toMatchObject({ silencedUntil: null, silencedIncidentCount: 1 });
});
