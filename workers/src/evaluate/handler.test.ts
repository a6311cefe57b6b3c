import { openTestApi, TestReporter } from '@podpath/api/testing';
import {
  claimEvaluation,
  commitEvaluation,
  diagnoses,
  evaluations,
  LEASE_MS,
  recordIngestUp,
  revisions,
  sources,
} from '@podpath/store';
import { eq } from 'drizzle-orm';
import { afterAll, expect, it } from 'vitest';
import { evaluateHandler } from './handler.ts';
import { evaluateNext } from './judge.ts';

const api = await openTestApi();
afterAll(api.close);

const { clock, services } = api;
const handler = evaluateHandler(services);
const HOUR = 3_600_000;
const kubeNodes = (...names: string[]) => ({
  nodes: names.map((name) => ({ name, ready: true, internalIps: [], externalIps: [], podCidrs: [], versions: {} })),
});

async function newCluster() {
  const { call } = await api.newOrg();
  const { id, token } = (await call('POST', '/v1/clusters', { name: 'prod' })).body;
  const send = (report) => api.as(token)('POST', '/v1/reports', report);
  const node = new TestReporter('a', () => clock.now);
  await send(node.change({ host: [{ os: 'linux' }] }));
  return {
    id,
    call,
    send,
    node,
    run: () => handler.run(id, { signal: new AbortController().signal, wake: services.waker.wake }),
    isDue: async () => (await handler.due(100)).some(({ key }) => key === id),
    rules: async () => (await call('GET', '/v1/incidents?status=open')).body.data.map(({ finding }) => finding.rule),
  };
}

it('is due after a change, and then not until the time that the engine names', async () => {
  const { run, isDue } = await newCluster();
  expect(await isDue()).toBe(true);
  const nextDueAt = await run();
  expect(await isDue()).toBe(false);
  clock.now = nextDueAt;
  expect(await isDue()).toBe(true);
});

it('takes reports during an evaluation, and evaluates them next', async () => {
  const { id, send, node } = await newCluster();
  const lease = await claimEvaluation(services, id);
  const outcome = await evaluateNext(lease, services.states);
  expect((await send(node.change({ links: [] }))).status).toBe(200);
  expect(await commitEvaluation(lease, outcome)).toBe(clock.now);
});

it("resumes a frozen worker's cluster, and refuses that worker's commit", async () => {
  await recordIngestUp(services.db, clock.now, HOUR);
  const { id, run, isDue, rules } = await newCluster();
  clock.now += HOUR / 2;
  const frozen = await claimEvaluation(services, id);
  const outcome = await evaluateNext(frozen, services.states);
  expect(outcome.judgement.transitions).toHaveLength(1);
  expect([await isDue(), await claimEvaluation(services, id)]).toEqual([false, undefined]);

  clock.now += LEASE_MS;
  await run();
  expect(await commitEvaluation(frozen, outcome)).toBeUndefined();
  expect(await rules()).toEqual(['reporter-silent']);
});

it('forgets what it has cached when the database goes back in time', async () => {
  const { id, call, run, send } = await newCluster();
  const kubernetes = new TestReporter(undefined, () => clock.now);
  await send(kubernetes.change(kubeNodes('a')));
  const [sourcesThen, [revisionThen]] = await Promise.all(
    [sources, revisions].map((table) => services.db.select().from(table).where(eq(table.clusterId, id))),
  );
  await send(kubernetes.change(kubeNodes('a', 'b')));
  await run();
  expect((await call('GET', '/v1/clusters/prod')).body.nodeCount).toBe(2);

  await services.db.delete(sources).where(eq(sources.clusterId, id));
  await services.db.insert(sources).values(sourcesThen);
  await services.db.update(revisions).set(revisionThen).where(eq(revisions.clusterId, id));
  await services.db.update(evaluations).set({ evaluatedRevision: 0 }).where(eq(evaluations.clusterId, id));
  await run();
  expect((await call('GET', '/v1/clusters/prod')).body.nodeCount).toBe(1);
});

it('counts silence only while ingest is up', async () => {
  clock.now += 2 * HOUR;
  const { run, rules } = await newCluster();
  clock.now += HOUR;
  await run();
  await recordIngestUp(services.db, clock.now, HOUR);
  clock.now += 200_000;
  await run();
  expect(await rules()).toEqual([]);
  clock.now += 200_000;
  await run();
  expect(await rules()).toEqual(['reporter-silent']);
});

it('lets a late report correct past health, and leaves the incident of that time alone', async () => {
  await recordIngestUp(services.db, clock.now, HOUR);
  const { call, run, send, node, rules } = await newCluster();
  clock.now += 400_000;
  const delayed = node.change({ links: [] });
  await run();
  const healthThen = `/v1/clusters/prod/health?at=${new Date(clock.now + 1000).toISOString()}`;
  clock.now += 60_000;
  expect((await call('GET', healthThen)).body.findings).toMatchObject([{ rule: 'reporter-silent' }]);

  await send({ ...delayed, sentAt: new Date(clock.now).toISOString() });
  expect((await call('GET', healthThen)).body.findings).toEqual([]);
  expect(await rules()).toEqual(['reporter-silent']);
});

it('adds to the timeline only when the diagnosis changes', async () => {
  const { id, run, send, node } = await newCluster();
  for (const name of ['x', 'y', 'z']) {
    clock.now += 1000;
    await send(node.change({ unknownToThisRelease: [name] }));
    await run();
  }
  expect(await services.db.$count(diagnoses, eq(diagnoses.clusterId, id))).toBe(1);
});

it('ends the source of a deleted node, keeps its past, and takes it back', async () => {
  const { call, run, send, node } = await newCluster();
  const kubernetes = new TestReporter(undefined, () => clock.now);
  await send(kubernetes.change(kubeNodes('a', 'b')));
  const before = new Date(clock.now).toISOString();
  clock.now += 120_000;
  await send(kubernetes.change(kubeNodes('b')));
  await run();

  expect((await send(node.quiet())).body.code).toBe('state-unknown');
  expect((await call('GET', '/v1/clusters/prod/nodes/a')).status).toBe(404);
  expect((await call('GET', `/v1/clusters/prod/nodes/a?at=${before}`)).body.facts.host.entries).toEqual([
    { os: 'linux' },
  ]);
  expect((await send(node.change({}, { full: true }))).status).toBe(200);
});

it('lets an admin forget a silent node, and only a silent one', async () => {
  const { call } = await newCluster();
  expect((await call('DELETE', '/v1/clusters/prod/nodes/a')).status).toBe(409);
  clock.now += HOUR;
  expect((await call('DELETE', '/v1/clusters/prod/nodes/a')).status).toBe(204);
  expect((await call('GET', '/v1/clusters/prod/nodes')).body.data).toEqual([]);
});

it('says so when no worker is keeping the health current', async () => {
  const { call, run } = await newCluster();
  await run();
  clock.now += HOUR;
  const { body } = await call('GET', '/v1/clusters/prod/health');
  expect(body).toMatchObject({ status: 'unknown', pending: true });
  expect(body.notChecked[0].reason).toContain('workers');
});
