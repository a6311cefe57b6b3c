// Half an hour of what a sound cluster goes through, in which nobody may be paged.
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, type Lab, lanNode, NODE_REPORTER, oneLan, Podpath, PROBE } from '../../lab/index.ts';
import { dropShare } from '../../lab/network/impairments.ts';
import type { Figure, Size } from '../benchmark.ts';
import { flagsOfChart } from '../reporter/latency.ts';

export const CALM_MINUTES = 30;
export const BACKGROUND_LOSS = 0.002;

const NODES = 4;
const BETWEEN_EVENTS_MS = 45_000;
const DOWNTIME_MS = 15_000;

const CHURN: ((cluster: Cluster, turn: number) => Promise<unknown>)[] = [
  (cluster, turn) => cluster.join(lanNode(NODES + 1 + turn)),
  async (cluster, turn) => {
    const node = `node-${(turn % NODES) + 1}`;
    await cluster.drain(node);
    await cluster.powerOff(node);
    await sleep(DOWNTIME_MS);
    await cluster.powerOn(node);
    await cluster.uncordon(node);
  },
  ({ workloads }) => workloads.restart(workloads.pods('coredns')[0]),
  async ({ workloads }, turn) => {
    for (const name of [NODE_REPORTER, PROBE])
      await workloads.restart(workloads.pod(name, `node-${((turn + 1) % NODES) + 1}`));
  },
  async (cluster, turn) => {
    const { name } = lanNode(NODES + 1 + turn);
    await cluster.powerOff(name);
    await sleep(DOWNTIME_MS);
    await cluster.markNotReady(name);
    await cluster.remove(name);
  },
];

export async function measureCalm(lab: Lab, { isSmoke }: Size): Promise<Figure[]> {
  const cluster = await Cluster.start(lab, oneLan(NODES, { dnsPods: 2 }));
  const podpath = await Podpath.start(cluster, { nodeFlags: flagsOfChart() });
  await podpath.waitUntilHealthy();
  await dropShare(cluster.network.lan('rack').router, 'bridge postrouting', '', BACKGROUND_LOSS);
  for (let core = 0; core < availableParallelism(); core++) {
    await cluster.network.internet.start('busy', ['sh', '-c', 'while :; do :; done']);
  }
  const startedAt = Date.now();
  let events = 0;
  for (; Date.now() - startedAt < (isSmoke ? 1 : CALM_MINUTES) * 60_000; events++) {
    await CHURN[events % CHURN.length](cluster, Math.floor(events / CHURN.length));
    await sleep(BETWEEN_EVENTS_MS);
    console.error(`After ${events + 1} events: ${podpath.alertsSince(startedAt).join('; ') || 'no alert'}`);
  }
  return [
    { measure: 'Joins, reboots, restarts and deaths of nodes and pods', value: events, unit: '' },
    { measure: 'Webhooks', value: podpath.webhooksSince(startedAt).length, unit: '', target: { atMost: 0 } },
  ];
}
