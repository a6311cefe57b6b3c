import type { SimulatedCluster } from '../fleet/index.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from './benchmark.ts';
import { DAY_MS, evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage } from './support/stage.ts';

/** One percent of the nodes a minute. */
const MINUTES_BETWEEN_CHANGES = 100;

/** Each node's changes and hourly rollups, and an incident every hour. The changes name chunks that are already there. */
async function addHistory(stage: Stage, cluster: SimulatedCluster, days: number): Promise<void> {
  const { sql } = stage;
  const [node] = cluster.nodes;
  node.rolledUpTo -= DAY_MS / 24;
  await node.reporter.reportNow();
  const every = (minutes: number) => sql`generate_series(
    now() - ${days} * interval '1 day' + interval '1 minute', now() - interval '3 hours', ${minutes} * interval '1 minute')`;
  const changes = sql`(
    select cluster_id, source, manifest, round + abs(hashtext(source)) % 6000000 * interval '1 ms' as at
    from ${every(MINUTES_BETWEEN_CHANGES)} round, sources where cluster_id = ${cluster.id} order by at) changes`;
  await Promise.all([
    sql`insert into fact_history (cluster_id, source, fact, at, ref)
      select cluster_id, source, fact, at, '[]' from ${changes}, unnest(array['ipvs', 'ipsets']) fact`,
    sql`insert into source_history (cluster_id, source, at, presence, whole)
      select cluster_id, source, at, 'reporting', true from ${changes}`,
    sql`insert into rollups (cluster_id, hour, node, process_id, packed)
      select cluster_id, date_trunc('hour', hour), source, process_id, (select packed from rollups limit 1)
      from ${every(60)} hour, sources where cluster_id = ${cluster.id}`,
    sql`insert into diagnoses (cluster_id, at, status, diagnosis)
      select cluster_id, at, status, diagnosis from ${every(30)} at, evaluations where cluster_id = ${cluster.id}`,
    sql`insert into incidents (org_id, cluster_id, rule, severity, finding, tracking, opened_at, updated_at, resolved_at)
      select org_id, id, 'unexplained-loss', 'critical', '{}', '{"paths": [], "onsets": []}', at, at, at
      from ${every(60)} at, clusters where id = ${cluster.id}`,
  ]);
  await sql`analyze fact_history, source_history, rollups, diagnoses, incidents`;
}

async function p99Of(stage: Stage, path: () => string, size: Size): Promise<number> {
  const times: number[] = [];
  for (let turn = 0; turn < (size.isSmoke ? 1 : 200); turn++) {
    const startedAt = performance.now();
    const { status, body } = await stage.service.call('GET', path());
    if (status !== 200) throw new Error(`${path()} answered ${JSON.stringify(body)}`);
    times.push(performance.now() - startedAt);
  }
  return percentile(times, 99);
}

export const reads: Benchmark = {
  name: 'reads',
  title: 'one cluster of 500 nodes with 30 days of history, among 200 of 100 nodes; p99 of 200 requests',
  run: (size) =>
    onStage(async (stage): Promise<Figure[]> => {
      const days = scaled(30, size);
      await seed(stage, size.isSmoke ? 3 : 100, { count: scaled(200, size, 2) - 1 });
      const cluster = await seed(stage, scaled(500, size, 20), { days });
      await evaluateAll(stage);
      const health = (): string => `/v1/clusters/${cluster.name}/health`;
      const list = (): string => '/v1/clusters?limit=200';
      const past = (): string =>
        `${health()}?at=${new Date(Date.now() - Math.random() * 0.9 * days * DAY_MS).toISOString()}`;

      await stage.hearFromAll();
      const baselines = [
        { measure: 'Baseline: health, without history', value: await p99Of(stage, health, size), unit: 'ms' },
        { measure: 'Baseline: the list, without history', value: await p99Of(stage, list, size), unit: 'ms' },
      ];
      await addHistory(stage, cluster, days);
      await stage.hearFromAll();
      const limit = { unit: 'ms', target: { atMost: 100 } };
      return [
        { measure: 'Health', value: await p99Of(stage, health, size), ...limit },
        { measure: 'Health at a past time', value: await p99Of(stage, past, size), ...limit },
        { measure: 'The list of all clusters', value: await p99Of(stage, list, size), ...limit },
        ...baselines,
      ];
    }),
};
