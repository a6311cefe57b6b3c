import { captureToReports } from '@podpath/snapshot/capture';
import { entriesOf } from '@podpath/snapshot/wire';
import { chunks, factHistory, getCluster, keptSince, sourceHistory } from '@podpath/store';
import { eq } from 'drizzle-orm';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { DAY, HOUR, iso, openTestService } from '../testing/index.ts';
import { retentionHandler } from './retention.ts';

const { clock, services, close, newCluster, work, job } = await openTestService({ PODPATH_RETENTION_DAYS: '1' });
afterAll(close);

const housekeeper = retentionHandler(services, 3);
const rowsOf = (table, { id }) => services.db.$count(table, eq(table.clusterId, id));

describe('the state read inside the window is the state that was reported', () => {
  const settings = fc.constantFrom('0', '1', '2').map((value) => [{ key: 'k', value }]);
  const facts = fc.record({ sysctls: settings, subnetEnv: settings }, { requiredKeys: [], noNullPrototype: true });
  const nodes = fc.record({ a: facts, b: facts }, { requiredKeys: ['a'], noNullPrototype: true });
  /** Which report arrives next, and whether retention runs after it, some hours on. */
  const arrivals = fc.array(
    fc.record({ pick: fc.nat(), pruneAfterHours: fc.option(fc.integer({ min: 6, max: 9 }), { freq: 2 }) }),
    { minLength: 4, maxLength: 12 },
  );
  const GAP = 5 * HOUR;
  const options = { numRuns: Number(process.env.RUNS ?? (process.env.PODPATH_TEST_FULL === 'true' ? 8 : 3)) };

  /** Delivers in the given order, and then whatever was left out or refused. Returns the reports that were taken. */
  async function deliver(cluster, count: number, order, send: (index: number) => Promise<boolean>) {
    const taken = new Set<number>();
    for (const { pick, pruneAfterHours } of order) {
      if (await send(pick % count)) taken.add(pick % count);
      if (pruneAfterHours === null) continue;
      await cluster.evaluate();
      clock.now += pruneAfterHours * HOUR;
      await work(housekeeper, cluster.id);
    }
    for (let index = 0; index < count; index++) if (!taken.has(index) && (await send(index))) taken.add(index);
    await work(housekeeper, cluster.id);
    return taken;
  }

  async function expectHistory({ ctx, id }, reported: { at: number; state: object }[]) {
    const cluster = await getCluster(ctx, id);
    const since = await keptSince(ctx, cluster);
    const times = [since, clock.now, ...reported.flatMap(({ at }) => [at - 1, at])];
    for (const at of times.filter((time) => time >= since)) {
      const read = [...(await services.states.load(ctx, cluster, { at })).nodes].map(([name, source]) => [
        name,
        Object.fromEntries(Object.entries(source.facts).map(([fact, value]) => [fact, entriesOf(value)])),
      ]);
      expect(Object.fromEntries(read)).toEqual(reported.findLast((moment) => moment.at <= at).state);
    }
  }

  it("for any order of a reporter's changes, with repeats and retention runs", { timeout: 600_000 }, async () => {
    const changes = fc.array(fc.record({ facts, full: fc.boolean() }), { minLength: 2, maxLength: 7 });
    const property = fc.asyncProperty(changes, arrivals, async (made, order) => {
      const cluster = await newCluster();
      const node = cluster.reporter('a');
      let state = {};
      const reported = made.map((change, index) => {
        const full = change.full || index === 0;
        clock.now += GAP;
        state = full ? change.facts : { ...state, ...change.facts };
        return { at: clock.now, state: { a: state }, report: node.change(change.facts, { full }) };
      });
      const send = async (index: number) =>
        (await cluster.send({ ...reported[index].report, sentAt: iso(clock.now) })).status === 200;
      expect((await deliver(cluster, made.length, order, send)).size).toBe(made.length);
      await expectHistory(cluster, reported);
    });
    await fc.assert(property, options);
  });

  it('for any order of captures, with repeats and retention runs', { timeout: 600_000 }, async () => {
    const property = fc.asyncProperty(
      fc.array(nodes, { minLength: 2, maxLength: 6 }),
      arrivals,
      async (states, order) => {
        const cluster = await newCluster();
        const reported = states.map((state, index) => ({ at: clock.now - (states.length - index) * GAP, state }));
        const send = async (index: number) => {
          const { at, state } = reported[index];
          const capture = {
            cluster: {},
            nodes: new Map(Object.entries(state).map(([name, own]) => [name, { facts: own }])),
          };
          const { status, body } = await cluster.send(captureToReports(capture, at).at(-1));
          if (status !== 200) expect(body.code).toBe('time-not-kept');
          return status === 200;
        };
        const taken = await deliver(cluster, states.length, order, send);
        await expectHistory(
          cluster,
          reported.filter((_, index) => taken.has(index)),
        );
      },
    );
    await fc.assert(property, options);
  });
});

it('deletes what is old in batches, down to the state that still holds', async () => {
  const cluster = await newCluster();
  const node = cluster.reporter('a');
  for (let count = 0; count < 20; count++) {
    clock.now += 1000;
    await cluster.send(node.change({ sysctls: [{ key: 'k', value: String(count) }] }));
  }
  const counts = () => Promise.all([factHistory, sourceHistory, chunks].map((table) => rowsOf(table, cluster)));
  clock.now += 2 * DAY;
  expect(await housekeeper.run(cluster.id, job)).toBe(clock.now);
  expect((await counts()).reduce((a, b) => a + b)).toBeGreaterThan(3);
  await work(housekeeper, cluster.id);
  expect(await counts()).toEqual([1, 1, 1]);
  expect((await housekeeper.due(1000)).map(({ key }) => key)).not.toContain(cluster.id);

  const again = node.change({ sysctls: [{ key: 'k', value: '0' }] });
  expect((await cluster.send({ ...again, chunks: [] })).body.code).toBe('chunks-missing');
  expect((await cluster.send(again)).status).toBe(200);
});

it('keeps upgrades, and an incident with its evidence, after the window has passed', async () => {
  const cluster = await newCluster();
  const pushedAt = clock.now - HOUR;
  for (const [index, name] of ['upgrade-os-2-clean', 'upgrade-os-3-regressed', 'upgrade-os-2-clean'].entries()) {
    await cluster.push(name, pushedAt + index * 1000);
  }
  const record = async () => [await cluster.incidents(), await cluster.get('upgrades')];
  const before = await record();
  expect(before[0]).toMatchObject([
    { upgrade: { verdict: 'regressed' }, changes: expect.arrayContaining([expect.anything()]) },
  ]);

  clock.now += 3 * DAY;
  await work(retentionHandler(services), cluster.id);
  expect(await record()).toEqual(before);
  expect(await cluster.get(`health?at=${iso(pushedAt)}`)).toMatchObject({
    code: 'time-not-kept',
    from: iso(clock.now - DAY),
  });
  expect((await cluster.get(`health?at=${iso(clock.now - DAY)}`)).status).toBe('healthy');
});
