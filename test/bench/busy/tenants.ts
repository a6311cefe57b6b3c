import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS, Fleet, type SimulatedCluster } from '../../fleet/index.ts';
import { type Receiver, startReceiver } from '../../support/receiver.ts';
import { clientOf, OPERATOR_KEY } from '../../support/service.ts';
import { type Benchmark, type Figure, type Size, scaled } from '../benchmark.ts';
import { evaluateAll, seed } from '../support/seed.ts';
import { type Stage, until } from '../support/stage.ts';
import { questionsOf } from './questions.ts';
import { busyModel, churn, onStageWithChartHeaps, reportChanges, seedBusy } from './stage.ts';

/** Each node of the oversized cluster has this many chunks of a megabyte: 2 GB in all, twice a worker's heap. */
const HEAVY_CHUNKS = 50;
const HEAVY_NODES = 40;

/** Its chunks are made in the database, and its reporters then name them as usual. */
async function makeOversized(stage: Stage, cluster: SimulatedCluster, { isSmoke }: Size): Promise<void> {
  const hashOf = (node: number, chunk: number): string => `${node}-${chunk}`.padStart(22, 'x');
  const nodes = cluster.nodes.slice(0, isSmoke ? 5 : HEAVY_NODES);
  const hashes = nodes.map((_, node) => Array.from({ length: HEAVY_CHUNKS }, (_, chunk) => hashOf(node, chunk)));
  const json = JSON.stringify(Array(10_000).fill({ protocol: 'tcp', address: 'x'.repeat(60), port: 80 }));
  // Postgres compresses the first, and copies that for the rest.
  const [first = '', ...rest] = hashes.flat();
  await stage.sql`insert into chunks (cluster_id, hash, fact, json, used_at) values (${cluster.id}, ${first}, 'sockets', ${json}, now())`;
  await stage.sql`insert into chunks (cluster_id, hash, fact, json, used_at)
    select cluster_id, copy, fact, json, used_at from chunks, unnest(${rest}::text[]) copy
    where cluster_id = ${cluster.id} and hash = ${first}`;
  for (const [node, { reporter }] of nodes.entries()) {
    // Entries this long are never offered unasked.
    const chunks = (hashes[node] ?? []).map((hash) => ({ hash, entries: [json] }));
    reporter.update({ sockets: { chunks } });
  }
}

async function secondsToAlert(receiver: Receiver, cluster: SimulatedCluster): Promise<number> {
  const startedAt = Date.now();
  cluster.inject(2, FAULTS[0]);
  const alert = () => receiver.requests.find(({ body }) => body.includes(cluster.id));
  await until(`${cluster.name} is alerted`, () => alert() !== undefined);
  return ((alert()?.at ?? 0) - startedAt) / 1000;
}

/** Breaks that many clusters in turn, and further ones until `isOver`. */
async function slowestAlert(
  receiver: Receiver,
  unharmed: SimulatedCluster[],
  least: number,
  isOver = async () => true,
): Promise<number> {
  const times: number[] = [];
  while (times.length < least || !(await isOver())) {
    const cluster = unharmed.pop();
    if (!cluster) throw new Error('no cluster is left to break');
    times.push(await secondsToAlert(receiver, cluster));
  }
  return Math.max(...times);
}

async function neighbour({ service }: Stage, receiver: { url: string }, clusters: number): Promise<Fleet> {
  const { key } = (await clientOf(service.url, OPERATOR_KEY)('POST', '/v1/orgs', { name: 'neighbour' })).body;
  const fleet = new Fleet({ urls: [service.url], call: clientOf(service.url, key) });
  await fleet.options.call('POST', '/v1/channels', { type: 'webhook', url: receiver.url });
  for (let made = 0; made < clusters; made++) await fleet.addCluster(5);
  await fleet.settle();
  fleet.start({ churn: 0 });
  return fleet;
}

async function measure(stage: Stage, receiver: Receiver & { url: string }, size: Size): Promise<Figure[]> {
  const faults = size.isSmoke ? 1 : 5;
  const oversized = await seed(stage, HEAVY_NODES);
  await evaluateAll(stage);
  const busy = await seedBusy(stage, busyModel(scaled(1000, size, 20), 'iptables', size));
  const asking = questionsOf(busy, stage.service.call, Date.now() - 3_600_000);
  const fleet = await neighbour(stage, receiver, 8 * faults);
  const unharmed = [...fleet.clusters];
  const isBusyJudged = async (): Promise<boolean> =>
    (await stage.sql`select from evaluations where cluster_id = ${busy.cluster.id} and evaluated_at is not null`)
      .length > 0;
  let isPressing = true;
  const repeat = async (work: (turn: number) => Promise<unknown>, pauseMs = 0): Promise<void> => {
    for (let turn = 0; isPressing; turn++, await sleep(pauseMs)) await work(turn);
  };
  try {
    const alone = await slowestAlert(receiver, unharmed, faults);
    await makeOversized(stage, oversized, size);
    await reportChanges(oversized);
    // The worker has not met the busy cluster yet, so its first change calls for the costliest evaluation there is.
    await churn(busy, 1, [0]);
    const base = `/v1/clusters/${oversized.name}`;
    const pressure = Promise.all([
      repeat(async (turn) => {
        oversized.nodes[0]?.reporter.update({ ipvs: { notCollected: `change ${turn}` } });
        await reportChanges(oversized);
      }, 500),
      repeat(() => stage.service.call('GET', `${base}/trace?from=${oversized.model.machine(0).name}&to=10.43.0.10`)),
      ...Array.from({ length: 10 }, (_, turn) =>
        repeat([() => asking.trace(turn), asking.timeline, asking.diff][turn % 3] ?? asking.diff),
      ),
    ]);
    const beside = await Promise.race([
      slowestAlert(receiver, unharmed, faults, isBusyJudged),
      pressure.then(() => Number.NaN),
    ]);
    isPressing = false;
    await pressure;
    await stage.evaluated();
    await stage.expectStatus(oversized.id, 'unknown');
    const { data } = (await stage.service.call('GET', `/v1/incidents?cluster=${oversized.name}`)).body;
    if (data[0]?.finding.rule !== 'service-limit-reached')
      throw new Error("the oversized cluster's owner was not told");
    return [
      { measure: 'Baseline: report to webhook, slowest', value: alone, unit: 's' },
      { measure: 'Beside the other organisation', value: beside, unit: 's' },
      { measure: 'Delay', value: beside - alone, unit: 's', target: { atMost: 2 } },
      { measure: "The API's peak memory", value: stage.peakMegabytes('api'), unit: 'MB' },
      { measure: "The worker's peak memory", value: stage.peakMegabytes('worker'), unit: 'MB' },
    ];
  } finally {
    isPressing = false;
    await fleet.stop();
  }
}

export const tenants: Benchmark = {
  name: 'tenants',
  title:
    "one organisation's alerts, while another has an oversized cluster, 1,000 cold busy nodes and ten costly requests at once",
  run: (size) =>
    onStageWithChartHeaps(async (stage) => {
      const receiver = await startReceiver();
      return measure(stage, receiver, size).finally(() => receiver.close());
    }),
};
