import { inParallel, type SimulatedCluster } from '../fleet/index.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from './benchmark.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage, until } from './support/stage.ts';

/** The worker's time for all that one node's change makes it do. */
async function changeOne(stage: Stage, cluster: SimulatedCluster, node: number): Promise<number> {
  const before = await stage.evaluations();
  cluster.change(node);
  await cluster.nodes[node]?.reporter.reportNow();
  await stage.evaluated();
  await until('the evaluation is counted', async () => (await stage.evaluations()).count > before.count);
  return ((await stage.evaluations()).seconds - before.seconds) * 1000;
}

async function warmTimes(stage: Stage, cluster: SimulatedCluster, when: string, size: Size): Promise<Figure[]> {
  await stage.hearFromAll();
  const times: number[] = [];
  const repeats = cluster.nodes.length <= 500 ? 41 : 11;
  for (let turn = 0; turn < (size.isSmoke ? 1 : repeats); turn++) times.push(await changeOne(stage, cluster, 3 + turn));
  const target = { atMost: cluster.nodes.length <= 500 ? 100 : 200 };
  return [
    { measure: `Warm, ${when}, median`, value: percentile(times, 50), unit: 'ms', target },
    { measure: `Warm, ${when}, slowest`, value: Math.max(...times), unit: 'ms' },
  ];
}

async function openIncident(stage: Stage, cluster: SimulatedCluster): Promise<void> {
  const faulty = cluster.inject(2, 'peer-entry-missing');
  const involved = cluster.nodes.filter((node) => node.machine === faulty || node.probes(faulty));
  const isOpen = async (): Promise<boolean> => {
    await inParallel(involved, (node) => node.reporter.reportNow());
    return (await stage.service.call('GET', '/v1/incidents')).body.data.length > 0;
  };
  await until('an incident opens', isOpen, 1000);
  await stage.fleet.settle();
  await stage.evaluated();
  await stage.expectStatus(cluster.id, 'broken');
}

export const evaluation: Benchmark = {
  name: 'evaluation',
  title: 'one cluster of 5,000 nodes and as many services, from the claim of the work to its commit',
  run: (size) =>
    onStage(async (stage) => {
      const cluster = await seed(stage, scaled(5000, size, 20));
      const idleMegabytes = stage.peakMegabytes('worker');
      await evaluateAll(stage);
      await stage.expectStatus(cluster.id, 'healthy');
      const cold: Figure[] = [
        { measure: 'Cold, which is the baseline', value: (await stage.evaluations()).seconds * 1000, unit: 'ms' },
        {
          measure: "Cold, the worker's peak memory",
          value: stage.peakMegabytes('worker'),
          unit: 'MB',
          target: { atMost: 1000 },
        },
        { measure: 'Baseline: an idle worker', value: idleMegabytes, unit: 'MB' },
      ];
      const healthy = await warmTimes(stage, cluster, 'healthy', size);
      await openIncident(stage, cluster);
      const broken = await warmTimes(stage, cluster, 'with a fault', size);
      const peak = { measure: "The worker's peak memory at the end", value: stage.peakMegabytes('worker'), unit: 'MB' };
      return [...healthy, ...broken, ...cold, peak];
    }),
};
