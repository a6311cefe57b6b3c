import { type Benchmark, type Size, scaled } from './benchmark.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage } from './support/stage.ts';

const FEW_NODES = 5;

/** Processor time, which unlike the time of an answer leaves out the evaluations that run meanwhile. */
function cpuMsOfAList(nodes: number, { isSmoke }: Size): Promise<number> {
  return onStage(async (stage) => {
    await seed(stage, nodes, { count: isSmoke ? 2 : 20 });
    await evaluateAll(stage);
    const cpuMs = (): number => {
      const { API = 0, Postgres = 0 } = stage.cpuSeconds();
      return (API + Postgres) * 1000;
    };
    const [requests, before] = [isSmoke ? 50 : 500, cpuMs()];
    for (let turn = 0; turn < requests; turn++) {
      const { body } = await stage.service.call('GET', '/v1/clusters');
      if (body.data[0].nodeCount !== nodes) throw new Error(`not ${nodes} nodes: ${JSON.stringify(body.data[0])}`);
    }
    return (cpuMs() - before) / requests;
  });
}

export const clusterList: Benchmark = {
  name: 'cluster-list',
  title: 'the list of 20 clusters with 500 nodes each, beside that of 20 with five',
  async run(size) {
    const [few, many] = [await cpuMsOfAList(FEW_NODES, size), await cpuMsOfAList(scaled(500, size, 10), size)];
    return [
      { measure: 'CPU for a list, API and Postgres', value: many, unit: 'ms' },
      { measure: 'Baseline: with five nodes each', value: few, unit: 'ms' },
      { measure: 'Beside the baseline', value: many / few, unit: '×', target: { atMost: 1.5 } },
    ];
  },
};
