import { inParallel } from '../fleet/index.ts';
import { requestBytes } from '../fleet/transport.ts';
import { type Benchmark, scaled } from './benchmark.ts';
import { DAY_MS, evaluateAll, seed } from './support/seed.ts';
import { onStage } from './support/stage.ts';

const REPORTS_A_DAY = DAY_MS / 25_000;

export const storage: Benchmark = {
  name: 'storage',
  title: 'what the database grows by for each node of 500, indexes included',
  run: (size) =>
    onStage(async (stage) => {
      let stored = await stage.storedBytes();
      const cluster = await seed(stage, scaled(500, size, 20), { days: 2 });
      const { nodes } = cluster;
      const reportAll = (): Promise<void> => inParallel(nodes, (node) => node.reporter.reportNow());

      async function kilobytesEach(step: () => Promise<unknown>): Promise<number> {
        const before = stored;
        await step();
        await stage.evaluated();
        stored = await stage.storedBytes();
        return (stored - before) / nodes.length / 1000;
      }

      const first = await kilobytesEach(() => evaluateAll(stage));
      // A quiet report only overwrites its node's last one, so a day leaves its 24 rollups and nothing else.
      const day = await kilobytesEach(async () => {
        for (const node of nodes) node.rolledUpTo -= DAY_MS;
        await reportAll();
        await reportAll();
      });
      const change = await kilobytesEach(async () => {
        for (const index of nodes.keys()) cluster.change(index);
        await stage.fleet.settle();
      });
      const reportBytes = requestBytes('', nodes[0].reporter.compose()).length;
      return [
        { measure: 'A quiet day', value: day, unit: 'kB', target: { atMost: 50 } },
        { measure: "Baseline: a day's reports as sent", value: (reportBytes * REPORTS_A_DAY) / 1000, unit: 'kB' },
        { measure: 'Its first state', value: first, unit: 'kB' },
        { measure: 'One change', value: change, unit: 'kB' },
      ];
    }),
};
