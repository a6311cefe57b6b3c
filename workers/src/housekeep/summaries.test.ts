import { getCluster, storeRollups } from '@podpath/store';
import { afterAll, expect, it } from 'vitest';
import { DAY, HOUR, iso, MINUTE, openTestService } from '../testing/index.ts';
import { summariesHandler } from './summaries.ts';

const { clock, services, close, newCluster, work } = await openTestService();
afterAll(close);

const NODES = ['a', 'b', 'c'];

it('sums up each hour, opens an incident on a lasting slowdown, and resolves it', async () => {
  clock.now -= clock.now % HOUR;
  const { ctx, id, push, get, incidents } = await newCluster();
  const cluster = await getCluster(ctx, id);
  async function pass(hours: number, micros: number) {
    const rollups = Array.from({ length: hours }, (_, index) => clock.now + index * HOUR).flatMap((hour) =>
      NODES.map((node) => {
        const peers = Object.fromEntries(NODES.filter((peer) => peer !== node).map((peer) => [peer, [500, 0, micros]]));
        return { node, hour, samples: { kinds: { pod: [1000, 0, micros], dns: [100, 1, 900] }, peers } };
      }),
    );
    const end = clock.now + hours * HOUR;
    clock.now = end;
    await storeRollups(ctx, cluster, 'process', rollups);
    clock.now += 2 * MINUTE;
    await work(summariesHandler(services), id);
    await push('host-gw', clock.now);
    clock.now = end;
  }

  await pass((4 * DAY) / HOUR, 400);
  expect((await get(`performance?from=${iso(clock.now - HOUR)}`)).hours).toEqual([
    { hour: iso(clock.now - HOUR), kind: 'pod', sent: 3000, lost: 0, lossRatio: 0, latencyMs: 0.4 },
    { hour: iso(clock.now - HOUR), kind: 'dns', sent: 300, lost: 3, lossRatio: 0.01, latencyMs: 0.9 },
  ]);
  expect(await incidents()).toEqual([]);
  await pass(3, 4000);
  expect(await incidents()).toMatchObject([{ status: 'open', finding: { rule: 'performance-regression' } }]);
  await pass(1, 400);
  expect(await incidents()).toMatchObject([{ status: 'resolved' }]);
  expect((await get(`performance?from=${iso(clock.now)}&to=${iso(clock.now - DAY)}`)).code).toBe('invalid-request');
});

it('keeps apart the hours that clusters hand in together, and counts a repeat once', async () => {
  const hour = clock.now - (clock.now % HOUR) - HOUR;
  const clusters = [await newCluster(), await newCluster()];
  const owners = await Promise.all(clusters.map(({ ctx, id }) => getCluster(ctx, id)));
  const handIn = ({ ctx }, index) =>
    [...NODES, 'a'].map((node) =>
      storeRollups(ctx, owners[index], 'process', [
        { node, hour, samples: { kinds: { pod: [100, index, 400] }, peers: {} } },
      ]),
    );
  await Promise.all(clusters.flatMap(handIn));
  clock.now += 2 * MINUTE;
  for (const [index, { id, get }] of clusters.entries()) {
    await work(summariesHandler(services), id);
    expect((await get(`performance?from=${iso(hour)}`)).hours).toMatchObject([{ sent: 300, lost: 3 * index }]);
  }
});
