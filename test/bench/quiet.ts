import { join } from 'node:path';
import { inParallel } from '../fleet/index.ts';
import { requestBytes } from '../fleet/transport.ts';
import { launch } from '../support/process.ts';
import { type Benchmark, percentile, scaled } from './benchmark.ts';
import { buildBare } from './support/bare.ts';
import { saturate } from './support/load.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage } from './support/stage.ts';
import { cpuSeconds } from './support/usage.ts';

interface Round {
  perSecond: number;
  cpuMicros: number;
}

async function quietRequests(stage: Stage): Promise<Buffer[]> {
  // A node whose plan is current is not sent it again.
  await inParallel(stage.fleet.reporters, (reporter) => reporter.reportNow());
  const nodes = stage.fleet.clusters.flatMap(({ token, nodes }) => nodes.map((node, turn) => ({ token, node, turn })));
  return nodes
    .sort((a, b) => a.turn - b.turn)
    .map(({ token, node }) => requestBytes(token, node.reporter.compose(), '1.1'));
}

export const quiet: Benchmark = {
  name: 'quiet',
  title: 'quiet reports from 2,000 nodes in 20 clusters, as fast as they are answered',
  run: (size) =>
    onStage(async (stage) => {
      await seed(stage, size.isSmoke ? 20 : 100, { count: scaled(20, size) });
      await evaluateAll(stage);
      const requests = await quietRequests(stage);
      const script = join(await buildBare(stage, 'server'), 'api.js');
      const bare = launch([process.execPath, script], { env: { DATABASE_URL: stage.databaseUrl } });
      const cpuUsed = (): number => stage.cpuSeconds().API + stage.cpuSeconds().Postgres + cpuSeconds(bare.pid);

      async function round(port: number): Promise<Round> {
        const [startedAt, cpuBefore] = [performance.now(), cpuUsed()];
        const answered = await saturate(port, requests, size.isSmoke ? 0.1 : 2);
        const perSecond = (answered * 1000) / (performance.now() - startedAt);
        return { perSecond, cpuMicros: ((cpuUsed() - cpuBefore) * 1e6) / answered };
      }

      const ours: Round[] = [];
      const theirs: Round[] = [];
      try {
        const barePort = Number((await bare.waitForOutput(/port (\d+)/))[1]);
        // In turns, so that a passing disturbance meets both. The median leaves out the round that warms up.
        for (let turn = 0; turn < (size.isSmoke ? 1 : 5); turn++) {
          ours.push(await round(stage.service.port));
          theirs.push(await round(barePort));
        }
      } finally {
        await bare.stop('SIGKILL');
      }
      const median = (rounds: Round[], field: keyof Round): number =>
        percentile(
          rounds.map((one) => one[field]),
          50,
        );
      const ratio = median(ours, 'perSecond') / median(theirs, 'perSecond');
      return [
        { measure: 'Quiet reports', value: median(ours, 'perSecond'), unit: '/s' },
        { measure: 'Baseline: bare Hono, one Drizzle insert', value: median(theirs, 'perSecond'), unit: '/s' },
        { measure: 'Ratio', value: ratio, unit: '×', target: { atLeast: 0.5 } },
        { measure: 'CPU a report, API and Postgres', value: median(ours, 'cpuMicros'), unit: 'µs' },
        { measure: 'Baseline: CPU a request', value: median(theirs, 'cpuMicros'), unit: 'µs' },
      ];
    }),
};
