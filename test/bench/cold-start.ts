import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { EVENT_FORMATS, startFunction } from '../deploy/lambda.ts';
import { scratchFolder } from '../support/process.ts';
import { ADMIN_KEY } from '../support/service.ts';
import { type Benchmark, percentile } from './benchmark.ts';
import { buildBare } from './support/bare.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage } from './support/stage.ts';

async function firstAnswerMs(folder: string, env: Record<string, string>, event: object): Promise<number> {
  const startedAt = performance.now();
  const api = await startFunction('Api', folder, env);
  const answer = (await api.invoke(event).finally(() => api.close())) as { statusCode: number; body: string };
  if (answer.statusCode !== 200) throw new Error(`the function answered ${answer.body}`);
  return performance.now() - startedAt;
}

export const coldStart: Benchmark = {
  name: 'cold-start',
  title: "from starting Node on the API's Lambda bundle to its answer to a quiet report; median of 9",
  unsized: true,
  run: (size) =>
    onStage(async (stage) => {
      const cluster = await seed(stage, 100);
      await evaluateAll(stage);
      const bare = await buildBare(stage, 'lambda');
      const bundle = scratchFolder('lambda');
      execFileSync(process.execPath, ['scripts/bundle-lambda.js', bundle], { cwd: join(import.meta.dirname, '../..') });

      const body = cluster.nodes[0].reporter.compose();
      const event = EVENT_FORMATS['an HTTP API']({
        method: 'POST',
        path: '/v1/reports',
        secret: cluster.token,
        body,
        gzip: true,
      });
      const env = stage.service.env as Record<string, string>;
      const ours: number[] = [];
      const theirs: number[] = [];
      const others: number[] = [];
      const list = EVENT_FORMATS['an HTTP API']({ method: 'GET', path: '/v1/clusters', secret: ADMIN_KEY });
      for (let turn = 0; turn < (size.isSmoke ? 1 : 9); turn++) {
        ours.push(await firstAnswerMs(bundle, env, event));
        others.push(await firstAnswerMs(bundle, env, list));
        theirs.push(await firstAnswerMs(bare, env, event));
      }
      return [
        { measure: 'Cold start', value: percentile(ours, 50), unit: 'ms' },
        { measure: 'When the first request is the cluster list', value: percentile(others, 50), unit: 'ms' },
        { measure: 'Baseline: bare Hono, the same driver', value: percentile(theirs, 50), unit: 'ms' },
        { measure: 'Ratio', value: percentile(ours, 50) / percentile(theirs, 50), unit: '×', target: { atMost: 3 } },
      ];
    }),
};
