import { addStoredBytes, clusters, getCluster, REFUSAL_LASTS_MS } from '@podpath/store';
import { eq } from 'drizzle-orm';
import { afterAll, expect, it } from 'vitest';
import { retentionHandler } from '../housekeep/retention.ts';
import { HOUR, iso, MINUTE, openTestService } from '../testing/index.ts';

const env = { PODPATH_STATE_MEGABYTES: '1', PODPATH_ORG_GIGABYTES: '1' };
const { clock, services, close, newCluster, work } = await openTestService(env);
afterAll(close);

const sockets = (count) => ({ sockets: Array(count).fill({ protocol: 'tcp', address: '10.0.0.1', port: 8080 }) });
const openRules = async ({ incidents }) =>
  (await incidents()).filter(({ resolvedAt }) => !resolvedAt).map(({ finding }) => finding.rule);

it('tells the owner of a cluster that does not fit in memory, once, and takes it back when it fits', async () => {
  const cluster = await newCluster();
  const node = cluster.reporter('a');
  for (const count of [10_000, 10_001]) {
    await cluster.send(
      node.change({ ...sockets(count), probe: [{ running: true, podAddresses: ['10.1.0.2'], hostPort: 9787 }] }),
    );
    await cluster.evaluate();
  }
  const { status, notChecked } = await cluster.get('health');
  expect([status, await openRules(cluster)]).toEqual(['unknown', ['service-limit-reached']]);
  expect(notChecked[0].reason).toMatch(/1 MB of memory.*PODPATH_STATE_MEGABYTES/);
  expect(await cluster.get(`gate?since=${iso(clock.now)}`)).toMatchObject({ verdict: 'cannot-tell' });
  expect(await cluster.get('trace?from=a&to=10.0.0.2')).toMatchObject({ status: 422, code: 'cluster-too-large' });
  expect((await cluster.get('nodes')).data).toHaveLength(1);

  await cluster.send(node.change(sockets(1)));
  await cluster.evaluate();
  clock.now += REFUSAL_LASTS_MS;
  await cluster.evaluate();
  expect([await openRules(cluster), (await cluster.incidents()).length]).toEqual([[], 1]);
});

it('leaves open incidents open while it cannot look, and settles a capture that does not fit', async () => {
  const cluster = await newCluster();
  await cluster.push('routes-lost', clock.now - MINUTE);
  const before = await openRules(cluster);
  const { changes, chunks } = cluster.reporter('a').change(sockets(10_000));
  await cluster.send({
    version: 1,
    kind: 'capture',
    cluster: {},
    nodes: [{ name: 'a', facts: changes[0].facts }],
    chunks,
  });
  await cluster.evaluate();
  expect(before).toHaveLength(1);
  expect((await openRules(cluster)).sort()).toEqual([...before, 'service-limit-reached'].sort());
  expect(await cluster.get('health')).toMatchObject({ status: 'unknown' });
});

it('settles a late capture although the one after it does not fit', async () => {
  const cluster = await newCluster();
  const { changes, chunks } = cluster.reporter('a').change(sockets(10_000));
  const nodes = [{ name: 'a', facts: changes[0].facts }];
  await cluster.send({ version: 1, kind: 'capture', cluster: {}, nodes, chunks });
  await cluster.evaluate();
  await cluster.push('routes-lost', clock.now - MINUTE);
  clock.now += MINUTE;
  await cluster.push('routes-lost', clock.now);
  expect(await cluster.get('health')).toMatchObject({ status: 'broken' });
  expect(await openRules(cluster)).not.toContain('service-limit-reached');
});

it("refuses an organisation's changes once its storage is full, says so, and leaves others alone", async () => {
  const [full, other] = [await newCluster(), await newCluster()];
  const node = full.reporter('a');
  await full.send(node.change(sockets(1)));
  await addStoredBytes(full.ctx, await getCluster(full.ctx, full.id), 1e9);
  clock.now += MINUTE;
  const change = node.change(sockets(2));
  expect((await full.send(change)).body).toMatchObject({ status: 422, code: 'storage-full' });
  expect((await other.send(other.reporter('a').change(sockets(2)))).status).toBe(200);
  await full.evaluate();
  expect([(await full.get('health')).status, await openRules(full)]).toEqual(['unknown', ['service-limit-reached']]);

  clock.now += 2 * HOUR;
  await work(retentionHandler(services), full.id);
  expect((await full.send(change)).status).toBe(200);
  await full.evaluate();
  expect(await openRules(full)).toEqual([]);
});

it('counts what reports add', async () => {
  const cluster = await newCluster();
  const hosts = Array.from({ length: 40_000 }, (_, index) => Math.sin(index).toString(36));
  await cluster.send(cluster.reporter('a').change({ somethingNew: hosts }));
  const [{ storedBytes }] = await services.db.select().from(clusters).where(eq(clusters.id, cluster.id));
  expect(storedBytes).toBeGreaterThan(250_000);
});
