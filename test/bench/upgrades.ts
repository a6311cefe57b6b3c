// Only the epochs are invented. The worker judges them, blames a real incident, and the API answers a real gate.
import type { Epoch } from '@podpath/engine';
import { inBatches } from '@podpath/store';
import { inParallel, type SimulatedCluster } from '../fleet/index.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from './benchmark.ts';
import { DAY_MS, evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage, until } from './support/stage.ts';

const NODES = 100;
const REPLACED_A_DAY = 50;
const DAYS_BETWEEN_IMAGES = 7;

/** A pool whose oldest node is replaced all day long, from an image that changes every week. */
function* replacedNodes(days: number): Generator<Epoch> {
  const [turns, now] = [days * REPLACED_A_DAY, Date.now()];
  for (let turn = 0; turn < turns + NODES; turn++) {
    const daysAgo = Math.max(0, turns - turn) / REPLACED_A_DAY;
    const at = Math.round(now - 60_000 - daysAgo * DAY_MS);
    const image = 1000 - Math.floor(daysAgo / DAYS_BETWEEN_IMAGES);
    const versions = {
      kubelet: `v1.33.${image}`,
      kernel: `6.8.${image}`,
      os: `Linux ${image}`,
      runtime: '2.1',
      dns: '1.12',
    };
    const passedAt = at + 10_000;
    if (turn < turns)
      yield { node: `spot-${turn}`, at, versions, pool: 'spot', bootId: `${turn}`, probedAt: passedAt, passedAt };
    if (turn >= NODES) yield { node: `spot-${turn - NODES}`, at: at + 1, versions: {}, gone: true };
  }
}

/** Leaves the cluster as a release that stored no upgrades would, so that the next evaluation reviews all of it. */
async function addHistory({ sql }: Stage, { id }: SimulatedCluster, days: number): Promise<void> {
  for (const batch of inBatches([...replacedNodes(days)])) {
    await sql`
      insert into epochs (cluster_id, node, at, gone, epoch)
      select ${id}, epoch ->> 'node', to_timestamp((epoch ->> 'at')::float8 / 1000), epoch ->> 'gone' is not null, epoch
      from json_array_elements(${JSON.stringify(batch)}::text::json) epoch`;
  }
  await sql`update evaluations set epochs_version = -1 where cluster_id = ${id}`;
}

/** The worker's time for the evaluation that `start` calls for. */
async function evaluationMs(stage: Stage, start: () => Promise<unknown>): Promise<number> {
  const before = await stage.evaluations();
  await stage.hearFromAll();
  await start();
  await stage.evaluated();
  await until('the evaluation is counted', async () => (await stage.evaluations()).count > before.count);
  const after = await stage.evaluations();
  return ((after.seconds - before.seconds) * 1000) / (after.count - before.count);
}

async function openIncident(stage: Stage, cluster: SimulatedCluster): Promise<void> {
  cluster.inject(2, 'forwarding-off');
  const isOpen = async (): Promise<boolean> => {
    await inParallel(cluster.nodes, (node) => node.reporter.reportNow());
    return (await stage.service.call('GET', '/v1/incidents')).body.data.length > 0;
  };
  await until('an incident opens', isOpen, 1000);
}

interface Cost {
  medianMs: number;
  /** Of the API, the worker, Postgres and Redis together. It varies less than the time on a machine that is shared. */
  cpuMs: number;
}

async function costOf(stage: Stage, repeats: number, measure: () => Promise<number>): Promise<Cost> {
  const before = stage.serviceSeconds();
  const times: number[] = [];
  for (let turn = 0; turn < repeats; turn++) times.push(await measure());
  return { medianMs: percentile(times, 50), cpuMs: ((stage.serviceSeconds() - before) * 1000) / repeats };
}

function measureAfter(days: number, size: Size): Promise<{ first: number; blame: Cost; gate: Cost }> {
  return onStage(async (stage) => {
    const cluster = await seed(stage, size.isSmoke ? 5 : NODES);
    await addHistory(stage, cluster, days);
    const first = await evaluationMs(stage, () => evaluateAll(stage));
    await openIncident(stage, cluster);
    const repeats = size.isSmoke ? 1 : 41;
    const review = () => stage.sql`
      with due as (update evaluations set upgrades_due_at = 'epoch') update revisions set revision = revision + 1`;
    const blame = await costOf(stage, repeats, () => evaluationMs(stage, review));
    const since = new Date(Date.now() - DAYS_BETWEEN_IMAGES * DAY_MS).toISOString();
    const gate = await costOf(stage, repeats, async () => {
      await stage.hearFromAll();
      const startedAt = performance.now();
      const { body } = await stage.service.call('GET', `/v1/clusters/${cluster.name}/gate?since=${since}`);
      if (!body.upgrades?.length) throw new Error(`the gate saw no upgrade: ${JSON.stringify(body)}`);
      return performance.now() - startedAt;
    });
    return { first, blame, gate };
  });
}

function figuresOf(measure: string, late: Cost, early: Cost): Figure[] {
  return [
    { measure: `${measure}, median`, value: late.medianMs, unit: 'ms', target: { atMost: 100 } },
    {
      measure: `${measure}, beside a tenth of the days`,
      value: late.medianMs / early.medianMs,
      unit: '×',
      target: { atMost: 2 },
    },
    { measure: `${measure}, CPU`, value: late.cpuMs, unit: 'ms' },
    { measure: `${measure}, CPU after a tenth of the days`, value: early.cpuMs, unit: 'ms' },
  ];
}

export const upgrades: Benchmark = {
  name: 'upgrades',
  title: '400 days of a cluster in which 50 nodes are replaced a day, from a new image each week',
  async run(size) {
    const days = scaled(400, size, 10);
    const late = await measureAfter(days, size);
    const early = size.isSmoke ? late : await measureAfter(Math.max(10, days / 10), size);
    return [
      ...figuresOf('An evaluation that judges upgrades and blame', late.blame, early.blame),
      ...figuresOf('The gate', late.gate, early.gate),
      { measure: 'The first evaluation, with no checkpoint', value: late.first, unit: 'ms' },
    ];
  },
};
