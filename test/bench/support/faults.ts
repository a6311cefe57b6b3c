// For the benchmarks that break clusters of a running fleet.
import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS, type SimulatedCluster } from '../../fleet/index.ts';
import { type Receiver, startReceiver } from '../../support/receiver.ts';
import type { Stage } from './stage.ts';

/** For this long after a failure begins, the nodes that see it report every 3 s. */
export const BRISK_MS = 60_000;

const PATIENCE_MS = 240_000;

export async function withReceiver<Result>(
  stage: Stage,
  work: (receiver: Receiver) => Promise<Result>,
): Promise<Result> {
  const receiver = await startReceiver();
  await stage.service.call('POST', '/v1/channels', { type: 'webhook', url: receiver.url });
  return work(receiver).finally(() => receiver.close());
}

/** Where a fault has got to, for one that has no alert. */
async function whereabouts({ sql }: Stage, cluster: SimulatedCluster): Promise<string> {
  const [work] = await sql`
    select revision - evaluated_revision as "revisionsBehind", now() - evaluated_at as "sinceEvaluation", status,
      (select count(*) from incidents where incidents.cluster_id = evaluations.cluster_id) as incidents,
      (select now() - min(at) from last_seen where last_seen.cluster_id = evaluations.cluster_id) as "longestSilence",
      (select json_agg(note ->> 'reason') from json_array_elements(diagnosis -> 'notChecked') note
        where note ->> 'what' = 'grace period') as waiting
    from evaluations join revisions using (cluster_id) where cluster_id = ${cluster.id}`;
  const unsent = cluster.reporters.reduce((sum, { unacknowledged }) => sum + unacknowledged, 0);
  return JSON.stringify({ unsent, ...work });
}

/** From the moment that a node has a fault to report, to the arrival of the webhook that names it. Infinite if none does. */
export async function secondsToAlert(
  stage: Stage,
  receiver: Receiver,
  cluster: SimulatedCluster,
  turn: number,
): Promise<number> {
  const fault = FAULTS[turn % FAULTS.length] ?? FAULTS[0];
  const startedAt = Date.now();
  const { name } = cluster.inject(2 + (turn % (cluster.nodes.length - 2)), fault);
  for (; Date.now() - startedAt < PATIENCE_MS; await sleep(250)) {
    const alert = receiver.requests.find(({ body }) => body.includes(cluster.id));
    if (!alert) continue;
    const { rule, nodes } = JSON.parse(alert.body).data.incident.finding;
    if (rule === fault && nodes.join() === name) return (alert.at - startedAt) / 1000;
    console.error(`${fault} on ${name} was taken for ${rule} on ${nodes}`);
    return Number.POSITIVE_INFINITY;
  }
  console.error(`${fault} on ${name} of ${cluster.name} had no alert: ${await whereabouts(stage, cluster)}`);
  return Number.POSITIVE_INFINITY;
}

/** Of those that have a fault. Any further webhook is one too many. */
export function alertedClusters({ fleet }: Stage, { requests }: Receiver): number {
  const broken = fleet.clusters.filter(({ model }) => model.machines.some(({ fault }) => fault));
  return broken.filter(({ id }) => requests.some(({ body }) => body.includes(id))).length;
}

export function failedReports({ fleet: { traffic } }: Stage): number {
  const failures = Object.entries(traffic.statuses).filter(([status]) => status !== '200' && status !== '409');
  return failures.reduce((sum, [, count]) => sum + count, 0);
}

/** Returns a function that says how many cores the service has used since, and over how long. */
export function startMeter(stage: Stage): () => { cores: number; ms: number } {
  const [startedAt, before] = [Date.now(), stage.serviceSeconds()];
  return () => {
    const ms = Date.now() - startedAt;
    return { cores: ((stage.serviceSeconds() - before) * 1000) / ms, ms };
  };
}
