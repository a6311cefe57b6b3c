// Workloads and policies on their way from real controllers, through the chart's reporter, to `reach`.
import { expect, it, onTestFinished } from 'vitest';
import { type KubeObject, ref } from '../cluster/kube-api.ts';
import { waitFor } from '../index.ts';
import { CLUSTER_NAME } from '../podpath/client.ts';
import { PAUSE_IMAGE } from './images/build.ts';
import { controller } from './objects.ts';
import { isReady, listPods } from './pods.ts';
import type { RealStage } from './story.ts';

const FOLLOWS_WITHIN_MS = 15_000;
const CLUSTER = `/v1/clusters/${CLUSTER_NAME}`;
const POD = { containers: [{ name: 'main', image: PAUSE_IMAGE }], terminationGracePeriodSeconds: 0 };

/** The lab has no program that enforces policies. This DaemonSet has the name of one, and runs on no node. */
const ENFORCER = controller(
  'DaemonSet',
  'kube-system',
  'kube-network-policies',
  { app: 'enforcer' },
  { ...POD, nodeSelector: { absent: 'true' } },
);

function guardOfDb(ingress: object[]): KubeObject {
  const spec = { podSelector: { matchLabels: { app: 'db' } }, policyTypes: ['Ingress'], ingress };
  return { ...ref('networking.k8s.io/v1', 'NetworkPolicy', 'guard-db', 'default'), spec };
}

export function policyCases(stage: RealStage): void {
  const rowFrom = async (from: string): Promise<{ from: string; verdict: string; policies: string[] } | undefined> => {
    const path = `${CLUSTER}/reach?from=default/${from}&to=default/db&port=5432`;
    return (await stage.podpath.request<{ data: [] }>('GET', path)).data.at(0);
  };

  it("reach answers for a Deployment by name, and follows a policy's change within 15 s", async () => {
    const { cluster, podpath } = stage;
    const until = <Value>(what: string, check: () => Promise<Value>) => waitFor(what, check, cluster.patienceMs);
    const objects = [ENFORCER, ...['web', 'db'].map((app) => controller('Deployment', 'default', app, { app }, POD))];
    for (const object of objects) await cluster.kube.apply(object);
    onTestFinished(async () => {
      for (const object of [...objects, guardOfDb([])]) await cluster.kube.delete(object);
    });
    const pod = await until('a pod of web', async () => (await listPods(cluster.kube, 'app=web')).find(isReady));
    await until('podpath to know both', async () => (await rowFrom('web'))?.verdict === 'allowed');

    const fromWeb = { from: [{ podSelector: { matchLabels: { app: 'web' } } }] };
    for (const [ingress, verdict] of [
      [[], 'denied'],
      [[fromWeb], 'allowed'],
    ] as const) {
      const startedAt = Date.now();
      await cluster.kube.apply(guardOfDb([...ingress]));
      await until(`web to be ${verdict}`, async () => (await rowFrom('web'))?.verdict === verdict);
      const tookMs = Date.now() - startedAt;
      console.info(`reach said ${verdict} after ${tookMs} ms`);
      expect(tookMs).toBeLessThan(FOLLOWS_WITHIN_MS);
    }

    expect(await rowFrom(pod.metadata.name)).toMatchObject({
      from: 'default/web',
      policies: ['NetworkPolicy default/guard-db'],
    });
    const { data } = await podpath.request<{ data: { text: string }[] }>('GET', `${CLUSTER}/changes?fact=policies`);
    expect(data[0]?.text).toMatch(/^NetworkPolicy default\/guard-db: gained `ingress: /);
  });
}
