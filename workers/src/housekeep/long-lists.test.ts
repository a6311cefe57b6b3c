// Facts of hundreds of chunks, which history stores as pages.
import { captureToReports } from '@podpath/snapshot/capture';
import { chunkHash, entriesOf, MANIFEST_FACT, toWireChunk } from '@podpath/snapshot/wire';
import { chunks, factHistory, getCluster } from '@podpath/store';
import { eq } from 'drizzle-orm';
import { afterAll, expect, it } from 'vitest';
import { DAY, HOUR, iso, openTestService } from '../testing/index.ts';
import { retentionHandler } from './retention.ts';

const { clock, services, close, newCluster, work } = await openTestService({ PODPATH_RETENTION_DAYS: '1' });
afterAll(close);

const services7000 = Array.from({ length: 7000 }, (_, index) => ({
  table: 'nat',
  name: `KUBE-SVC-${index}`,
  rules: [],
}));
const rules = (input, service = '-j A') => ({
  iptables: [
    { table: 'filter', name: 'INPUT', policy: 'ACCEPT', rules: [input] },
    ...services7000.with(0, { ...services7000[0], rules: [service] }),
  ],
});

async function withHistory(...states) {
  const cluster = await newCluster();
  const node = cluster.reporter('a');
  const times = [];
  const stored = async () => {
    const rows = await services.db.select().from(chunks).where(eq(chunks.clusterId, cluster.id));
    const refs = await services.db.select().from(factHistory).where(eq(factHistory.clusterId, cluster.id));
    return [...rows.map(({ json }) => json), ...refs.map(({ ref }) => JSON.stringify(ref))].join('');
  };
  const sizes = [];
  for (const state of states) {
    clock.now += HOUR;
    times.push(clock.now);
    expect((await cluster.send(node.change(state))).status).toBe(200);
    sizes.push((await stored()).length);
  }
  const chainsAt = async (at) => {
    const state = await services.states.load(cluster.ctx, await getCluster(cluster.ctx, cluster.id), { at });
    return new Map(entriesOf(state.nodes.get('a').facts.iptables).map((chain) => [chain.name, chain.rules[0]]));
  };
  return { ...cluster, times, sizes, stored, chainsAt };
}

it('stores what changed, reads each moment whole, and tells only of what is not churn', async () => {
  const { get, times, sizes, chainsAt } = await withHistory(
    rules('-j A'),
    rules('-j A', '-j B'),
    rules('-j C', '-j B'),
  );
  // One chunk of services is 1.5 kB, and the list of hashes 6.4 kB.
  expect(sizes[1] - sizes[0]).toBeLessThan(3500);
  const read = await Promise.all(times.map(chainsAt));
  expect(read.map((chains) => [chains.size, chains.get('INPUT'), chains.get('KUBE-SVC-0')])).toEqual([
    [7001, '-j A', '-j A'],
    [7001, '-j A', '-j B'],
    [7001, '-j C', '-j B'],
  ]);
  const told = ['lost `-j A`', 'gained `-j C`'].map((change) => `iptables chain filter/INPUT on a: ${change}`);
  expect((await get('changes')).data.map(({ text }) => text)).toEqual(told);
  expect((await get(`diff?from=${iso(times[0])}`)).changes.map(({ text }) => text)).toEqual(told);
});

it('keeps the chunks that a kept page names, and lets go of the others', async () => {
  const { id, stored, chainsAt, sizes } = await withHistory(rules('-j A', '-j OLD'), rules('-j A', '-j NEW'));
  clock.now += 3 * DAY;
  await work(retentionHandler(services), id);
  const kept = await stored();
  expect([kept.includes('-j OLD'), Math.abs(kept.length - sizes[0]) < 300]).toEqual([false, true]);
  expect((await chainsAt(clock.now)).size).toBe(7001);
});

it("takes a capture whose nodes' lists were sent ahead as chunks", async () => {
  const { send, get } = await newCluster();
  const [report] = captureToReports({ cluster: {}, nodes: new Map([['a', { facts: rules('-j A') }]]) });
  const chunk = toWireChunk(MANIFEST_FACT, [report.nodes[0].facts]);
  const capture = { ...report, nodes: [{ name: 'a', manifest: chunkHash(chunk) }] };
  expect((await send(capture)).body).toMatchObject({ code: 'chunks-missing', missing: [chunkHash(chunk)] });
  const bad = toWireChunk(MANIFEST_FACT, [{ iptables: 1 }]);
  const withBad = { ...capture, chunks: [bad], nodes: [{ name: 'a', manifest: chunkHash(bad) }] };
  expect((await send(withBad)).body).toMatchObject({ code: 'invalid-report' });
  expect((await send({ ...capture, chunks: [chunk] })).status).toBe(200);
  expect((await get('nodes/a')).facts.iptables.entries).toHaveLength(7001);
});
