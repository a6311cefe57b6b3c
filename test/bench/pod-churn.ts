// The cluster reporter's own code reads a stand-in for the Kubernetes API, and reports to a real service.
import { chunkFacts } from '@podpath/snapshot/wire';
import type { KubeApi } from '../../services/reporter/src/cluster/api.ts';
import { factsOf, LISTED_FACTS } from '../../services/reporter/src/cluster/facts.ts';
import { Mirror } from '../../services/reporter/src/cluster/mirror.ts';
import { RESOURCES } from '../../services/reporter/src/cluster/resources.ts';
import { Workloads } from '../../services/reporter/src/cluster/workloads.ts';
import { SimulatedReporter } from '../fleet/reporter.ts';
import { clientOf } from '../support/service.ts';
import { type Benchmark, scaled } from './benchmark.ts';
import { onStage, type Stage } from './support/stage.ts';

const WAVES = 10;
const OWNERS = ['Deployment', 'Deployment', 'StatefulSet', 'CronJob', 'Job'] as const;

/** Five letters of the alphabet that Kubernetes makes its random names from. */
function suffixOf(generation: number): string {
  return [...generation.toString().padStart(5, '0')].map((digit) => 'bcdfghjklm'[Number(digit)]).join('');
}

/** Every generation of a Deployment's pod is also a new revision, and every one of a Job's a new Job. */
function podOf(index: number, generation: number): object {
  const [app, suffix] = [`app${index}-main`, suffixOf(generation)];
  const [kind, owner, label] = {
    Deployment: ['ReplicaSet', `${app}-${suffix}`, 'pod-template-hash'],
    StatefulSet: ['StatefulSet', app, 'controller-revision-hash'],
    CronJob: ['Job', `${app}-${29_000_000 + generation}`, 'job-name'],
    Job: ['Job', `${app}-${suffix}`, 'job-name'],
  }[OWNERS[index % OWNERS.length] ?? 'Job'] as [string, string, string];
  return {
    metadata: {
      namespace: `team-${index % 50}`,
      name: `${owner}-${suffix}`,
      labels: { app, [label]: suffix },
      ownerReferences: [{ kind, name: owner, controller: true }],
    },
    spec: {
      containers: [{ name: 'main', ports: [{ containerPort: 8080 }] }],
      restartPolicy: kind === 'Job' ? 'Never' : 'Always',
    },
    status: { phase: 'Running' },
  };
}

async function connect(stage: Stage): Promise<(pods: object[]) => Promise<void>> {
  const { body } = await stage.service.call('POST', '/v1/clusters', { name: 'busy' });
  const call = clientOf(stage.service.url, body.token);
  const line = {
    post: async (report: object) => ({ ...(await call('POST', '/v1/reports', report)), retryAfterMs: 0 }),
    acknowledged: () => {},
  };
  const reporter = new SimulatedReporter('cluster', line, { particulars: () => ({ kind: 'cluster' }) });
  const workloads = new Workloads();
  return async (pods) => {
    const get = async (path: string): Promise<object> => ({
      metadata: {},
      items: path.startsWith('/api/v1/pods?') ? pods : [],
    });
    const mirrors = RESOURCES.map((resource) => new Mirror({ get } as KubeApi, resource));
    await Promise.all(mirrors.map((mirror) => mirror.load()));
    reporter.update(chunkFacts(factsOf(mirrors, LISTED_FACTS, Date.now(), workloads)));
    await reporter.reportNow();
    if (reporter.unacknowledged > 0) throw new Error('the service did not take the report');
  };
}

export const podChurn: Benchmark = {
  name: 'pod-churn',
  title: "what replacing 1,000 pods among 5,000 workloads adds to history, Jobs' pods included",
  run: (size) =>
    onStage(async (stage) => {
      const report = await connect(stage);
      const pods = Array.from({ length: scaled(5_000, size, 50) }, (_, index) => podOf(index, 0));
      const stored = async (): Promise<{ rows: number; chunks: number }> => {
        const [counts] =
          await stage.sql`select (select count(*) from fact_history) as rows, (select count(*) from chunks) as chunks`;
        return { rows: Number(counts?.rows), chunks: Number(counts?.chunks) };
      };
      await report(pods);
      const before = await stored();
      const perWave = pods.length / 5 / WAVES;
      for (let wave = 0; wave < WAVES; wave++) {
        const isReplaced = (index: number): boolean => Math.floor(index / perWave) === wave;
        // The old pods are gone before the new ones start, as between the runs of a Job.
        await report(pods.filter((_, index) => !isReplaced(index)));
        for (const index of pods.keys()) if (isReplaced(index)) pods[index] = podOf(index, wave + 1);
        await report(pods);
      }
      const after = await stored();
      await report([...pods, podOf(pods.length, 0)]);
      return [
        { measure: 'Rows of history added', value: after.rows - before.rows, unit: 'rows', target: { atMost: 0 } },
        { measure: 'Chunks added', value: after.chunks - before.chunks, unit: 'chunks', target: { atMost: 0 } },
        { measure: 'Baseline: rows for one new workload', value: (await stored()).rows - after.rows, unit: 'rows' },
      ];
    }),
};
