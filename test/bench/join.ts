import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { toManifest, type WireChunk } from '@podpath/snapshot/wire';
import type { SimulatedCluster } from '../fleet/index.ts';
import { type Benchmark, scaled } from './benchmark.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage, until } from './support/stage.ts';

/** Every node's CNI hears of the new one at once, and a reporter looks at its tables at most once a second. */
const NOTICED_WITHIN_MS = 1000;

/** What it would take if each node sent its changed tables whole. */
function wholeTablesBytes({ model }: SimulatedCluster): number {
  const { routes, neighbours, fdb, iptables } = model.tablesOf(model.machine(0));
  const chunks = new Map<string, WireChunk>();
  toManifest({ routes, neighbours, fdb, iptables }, chunks);
  return gzipSync(JSON.stringify([...chunks.values()])).length * model.machines.length;
}

export const join: Benchmark = {
  name: 'join',
  title: "one node joins 500, which changes every node's routes, neighbours, FDB and service rules",
  run: (size) =>
    onStage(async (stage) => {
      const { fleet } = stage;
      const cluster = await seed(stage, scaled(500, size, 20));
      await evaluateAll(stage);
      const storedBefore = await stage.storedBytes();

      const joined = cluster.join();
      const startedAt = Date.now();
      // A reporter is stopped once it has nothing left to say, so that the quiet reports that follow are not counted.
      const report = async (reporter: (typeof fleet.reporters)[number]): Promise<void> => {
        reporter.start(Math.random() * NOTICED_WITHIN_MS);
        await until('the change is acknowledged', () => reporter.unacknowledged === 0, 250);
        await reporter.stop();
      };
      await Promise.all(fleet.reporters.map(report));
      const seconds = (Date.now() - startedAt) / 1000;
      while (!joined.hasFullPlan) await sleep(250).then(() => joined.reporter.reportNow());
      await fleet.settle();
      await stage.evaluated();
      await stage.expectStatus(cluster.id, 'healthy');

      const target = { atMost: 5 };
      return [
        { measure: 'Sent', value: fleet.traffic.sentBytes / 1e6, unit: 'MB', target },
        {
          measure: 'Stored, with indexes',
          value: ((await stage.storedBytes()) - storedBefore) / 1e6,
          unit: 'MB',
          target,
        },
        { measure: 'Baseline: the changed tables whole, gzipped', value: wholeTablesBytes(cluster) / 1e6, unit: 'MB' },
        { measure: 'Requests', value: fleet.traffic.requests, unit: '' },
        { measure: 'Until all is acknowledged', value: seconds, unit: 's' },
      ];
    }),
};
