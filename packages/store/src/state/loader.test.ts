import { chunkFacts, entriesOf, toManifest } from '@podpath/snapshot/wire';
import { afterAll, expect, it } from 'vitest';
import { storeCapture } from '../ingest/capture.ts';
import { storeChunks } from '../ingest/chunks.ts';
import { createCluster } from '../tenancy/clusters.ts';
import { createTestOrg, openTestStore } from '../testing/index.ts';
import { StateLoader } from './loader.ts';
import { answerOnDemand } from './on-demand.ts';

const store = await openTestStore();
afterAll(store.close);
let now = Date.now();

const host = (kernel) => [{ os: 'linux', kernel: String(kernel) }];
const filler = (seed, bytes) => [{ nameservers: [], search: [String(seed).padEnd(bytes, '.')] }];
const many = (count, factsOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`n${index}`, factsOf(index)]));
const kernelOf = (state, node = 'a') => entriesOf(state.nodes.get(node)?.facts.host)?.[0].kernel;

async function newCluster(nodes) {
  const ctx = await createTestOrg(store, () => now);
  const { cluster } = await createCluster(ctx, { name: 'prod', labels: {} });
  async function push(byName) {
    const chunks = new Map();
    const sources = Object.entries(byName).map(([name, facts]) => [
      name,
      { manifest: toManifest(chunkFacts(facts), chunks) },
    ]);
    await storeChunks(ctx, cluster, chunks);
    await storeCapture(ctx, cluster, { at: ++now, sources: new Map(sources) });
    return now;
  }
  return { ctx, cluster, push, firstAt: await push(nodes) };
}

it('never serves old facts after a slow load has ended behind a newer one', async () => {
  const { ctx, cluster, push } = await newCluster({ a: { host: host(1) } });
  const states = new StateLoader();
  let release: () => void;
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  const db = Object.create(ctx.db);
  db.transaction = async (...args) => {
    const surveyed = await ctx.db.transaction(...args);
    await held;
    return surveyed;
  };
  const slow = states.load({ ...ctx, db }, cluster);
  await push({ a: { host: host(2) } });
  const quick = await states.load(ctx, cluster);
  release();
  expect([await slow, quick, await states.load(ctx, cluster)].map((state) => kernelOf(state))).toEqual(['1', '2', '2']);
});

it('gives only the facts that are asked for, and never one that a narrower load passed over', async () => {
  const { ctx, cluster, push } = await newCluster({ a: { host: host(1), resolver: filler(1, 1), links: [] } });
  const states = new StateLoader();
  const first = (await states.load(ctx, cluster)).nodes.get('a').facts;
  await push({ a: { host: host(2), resolver: filler(1, 1) } });
  const narrow = await states.load(ctx, cluster, { facts: ['resolver'] });
  expect(Object.keys(narrow.nodes.get('a').facts)).toEqual(['resolver']);
  const whole = await states.load(ctx, cluster);
  expect([kernelOf(whole), whole.nodes.get('a').facts.links]).toEqual(['2', undefined]);
  expect(whole.nodes.get('a').facts.resolver).toBe(first.resolver);
});

it('keeps the past apart from the present', async () => {
  const { ctx, cluster, push, firstAt } = await newCluster({ a: { host: host(1) } });
  const states = new StateLoader();
  await push({ a: { host: host(2) } });
  const kernels = [];
  for (const at of [undefined, firstAt, undefined]) kernels.push(kernelOf(await states.load(ctx, cluster, { at })));
  expect(kernels).toEqual(['2', '1', '2']);
});

it('refuses a cluster over the limit, and still answers a question that fits', async () => {
  const { ctx, cluster } = await newCluster(many(5, (index) => ({ host: host(1), resolver: filler(index, 100_000) })));
  const states = new StateLoader({ stateMegabytes: 1 });
  await expect(states.load(ctx, cluster)).rejects.toThrow('The facts of prod need more than the 1 MB of memory');
  expect(states.cost).toBe(0);
  expect((await states.load(ctx, cluster, { facts: ['host'] })).nodes.size).toBe(5);
});

it('counts what it already holds towards the limit', async () => {
  const { ctx, cluster } = await newCluster(many(4, (index) => ({ resolver: filler(index, 130_000) })));
  const states = new StateLoader({ stateMegabytes: 1 });
  await states.load(ctx, cluster, { sources: ['n0', 'n1'] });
  await expect(states.load(ctx, cluster)).rejects.toMatchObject({ code: 'cluster-too-large' });
});

it('lets go of the cluster that was used longest ago', async () => {
  const states = new StateLoader({ stateMegabytes: 1 });
  const clusters = [];
  for (const seed of [1, 2, 3]) clusters.push(await newCluster({ a: { resolver: filler(seed, 160_000) } }));
  const factsOf = async ({ ctx, cluster }) => (await states.load(ctx, cluster)).nodes.get('a').facts;
  const first = [];
  for (const cluster of clusters) first.push(await factsOf(cluster));
  expect(states.cost).toBeLessThanOrEqual(1e6);
  expect(await factsOf(clusters[1])).toBe(first[1]);
  expect(await factsOf(clusters[0])).not.toBe(first[0]);
});

it('holds rule sets in a fraction of their size, and gives them back whole', async () => {
  const chain = (index) => ({ table: 'filter', name: `own-${index}`, rules: Array(5000).fill('-s 10.0.0.1/32 -j é') });
  const { ctx, cluster } = await newCluster(many(8, (index) => ({ iptables: [chain(index)] })));
  const state = await new StateLoader({ stateMegabytes: 1 }).load(ctx, cluster);
  expect(entriesOf(state.nodes.get('n7').facts.iptables)).toEqual([chain(7)]);
});

it.each(['now', 'in the past'])('loads on demand only the nodes that a question reads, %s', async (when) => {
  const { ctx, cluster, firstAt } = await newCluster(
    many(20, (index) => ({ host: host(index + 1), resolver: filler(index, 50_000) })),
  );
  const ask = ({ nodes }) => {
    const sum = [...nodes.values()].reduce((all, { facts }) => all + Number(entriesOf(facts.host)?.[0].kernel ?? 0), 0);
    return entriesOf(nodes.get(`n${sum % 100}`).facts.resolver);
  };
  const states = new StateLoader({ stateMegabytes: 1 });
  const at = when === 'now' ? undefined : firstAt;
  await expect(states.load(ctx, cluster, { at })).rejects.toMatchObject({ code: 'cluster-too-large' });
  expect(await answerOnDemand(states, ctx, cluster, { at, ask })).toEqual(filler(10, 50_000));
});
