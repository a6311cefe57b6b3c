import type { ProxyMode } from '../../fleet/busy/kube-proxy.ts';
import { BusyModel } from '../../fleet/busy/model.ts';
import { BUSY_SERVICES } from '../../fleet/busy/workloads.ts';
import { inParallel, type SimulatedCluster } from '../../fleet/index.ts';
import { launchPodpath } from '../../support/service.ts';
import type { Size } from '../benchmark.ts';
import { seed } from '../support/seed.ts';
import { onStage, type Stage } from '../support/stage.ts';

/** Half of the chart's limits, which is what Node gives the heap in such a container. */
const HEAP_MEGABYTES = { api: 512, worker: 1024 };

/** A process that outgrows its heap dies, and the benchmark with it. */
export function onStageWithChartHeaps<Result>(work: (stage: Stage) => Promise<Result>): Promise<Result> {
  return onStage(async (stage) => {
    const { service } = stage;
    await service.stop();
    service.processes = Object.entries(HEAP_MEGABYTES).map(([command, megabytes]) => {
      const NODE_OPTIONS = `${service.env.NODE_OPTIONS ?? ''} --max-old-space-size=${megabytes}`;
      return launchPodpath([command], { env: { ...service.env, NODE_OPTIONS } });
    });
    await Promise.all(service.processes.map((running) => running.waitForOutput(/is listening on|worker is running/)));
    // A benchmark's reporters speak only when it tells them to, so this stands in for their quiet reports.
    const heartbeat = setInterval(() => stage.hearFromAll().catch(() => {}), 20_000);
    try {
      return await work(stage);
    } catch (error) {
      const logs = service.processes.map((running) => running.output().slice(-2000));
      throw new Error([String(error), ...logs].join('\n'), { cause: error });
    } finally {
      clearInterval(heartbeat);
    }
  });
}

/** A smaller share has fewer nodes, and each is as busy. */
export function busyModel(nodes: number, mode: ProxyMode, { isSmoke }: Size): BusyModel {
  return new BusyModel(nodes, mode, isSmoke ? 250 : BUSY_SERVICES);
}

export interface BusyCluster {
  cluster: SimulatedCluster;
  model: BusyModel;
}

export async function seedBusy(stage: Stage, model: BusyModel): Promise<BusyCluster> {
  return { model, cluster: await seed(stage, model.machines.length, { model }) };
}

/** Pods are replaced, which their nodes and the cluster reporter see at once. Then some nodes read their rules. */
export async function churn({ cluster, model }: BusyCluster, pods: number, readers: readonly number[]): Promise<void> {
  const hosts = Array.from({ length: pods }, () => model.replaceEndpoint());
  cluster.reporters[0]?.update(model.clusterFacts());
  for (const host of hosts) cluster.nodes[host.index]?.reporter.update(model.devicesOf(host));
  for (const node of readers) cluster.nodes[node]?.reporter.update(model.rulesOf(model.machine(node)));
  await reportChanges(cluster);
}

export async function reportChanges(cluster: SimulatedCluster): Promise<void> {
  const behind = () => cluster.reporters.filter(({ unacknowledged }) => unacknowledged > 0);
  for (let attempt = 0; behind().length > 0; attempt++) {
    if (attempt === 5) throw new Error(`the reports of ${cluster.name} are being refused`);
    await inParallel(behind(), (reporter) => reporter.reportNow());
  }
}

/** The time that some work takes, and the processor time of one of the service's processes meanwhile. */
export async function timed(
  stage: Stage,
  process: 'API' | 'worker',
  work: () => Promise<unknown>,
): Promise<{ ms: number; cpuMs: number }> {
  const cpuMs = (): number => (stage.cpuSeconds()[process] ?? 0) * 1000;
  const before = { ms: performance.now(), cpuMs: cpuMs() };
  await work();
  return { ms: performance.now() - before.ms, cpuMs: cpuMs() - before.cpuMs };
}
