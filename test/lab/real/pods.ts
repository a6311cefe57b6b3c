// What the API server says about pods and their controllers.
import type { KubeApi, KubeObject } from '../cluster/kube-api.ts';

interface ContainerStatus {
  restartCount: number;
  state: Record<string, unknown>;
}

export interface KubePod extends KubeObject {
  spec: { nodeName?: string; containers: { image: string }[] };
  status: {
    phase: string;
    podIPs?: { ip: string }[];
    conditions?: { type: string; status: string }[];
    containerStatuses?: ContainerStatus[];
  };
}

interface Controller extends KubeObject {
  spec: { replicas?: number };
  status: Record<string, number | undefined>;
}

async function list<Item>(kube: KubeApi, path: string): Promise<Item[]> {
  return (await kube.request<{ items: Item[] }>('GET', path))?.items ?? [];
}

/** In all namespaces. */
export function listPods(kube: KubeApi, selector = ''): Promise<KubePod[]> {
  return list(kube, `/api/v1/pods?labelSelector=${encodeURIComponent(selector)}`);
}

/** The reporters' chart gives all of its pods this label. */
export const REPORTER_PODS = 'app.kubernetes.io/part-of=podpath';

export function restartsOf({ status }: KubePod): number | undefined {
  return status.containerStatuses?.[0]?.restartCount;
}

export function isReady({ metadata, status }: KubePod): boolean {
  const condition = status.conditions?.find(({ type }) => type === 'Ready');
  return condition?.status === 'True' && !metadata.deletionTimestamp;
}

/** The names of the Deployments and DaemonSets whose pods are not all up to date and available. */
export async function unfinishedRollouts(kube: KubeApi, nodeCount: number): Promise<string[]> {
  const [daemonSets, deployments] = await Promise.all([
    list<Controller>(kube, '/apis/apps/v1/daemonsets'),
    list<Controller>(kube, '/apis/apps/v1/deployments'),
  ]);
  const lags = ({ metadata, status }: Controller, wanted: number | undefined, counts: string[]): boolean =>
    status.observedGeneration !== metadata.generation || counts.some((count) => (status[count] ?? 0) !== wanted);
  const isForLinux = ({ metadata }: Controller): boolean => !metadata.name.endsWith('-windows');
  return [
    ...daemonSets.filter(
      (one) => isForLinux(one) && lags(one, nodeCount, ['updatedNumberScheduled', 'numberAvailable']),
    ),
    ...deployments.filter((one) => lags(one, one.spec.replicas, ['replicas', 'updatedReplicas', 'availableReplicas'])),
  ].map(({ metadata }) => metadata.name);
}

/** A line for each pod that is not ready, for the message of a failed test. */
export async function describePods(kube: KubeApi): Promise<string> {
  const lines = (await listPods(kube))
    .filter((pod) => !isReady(pod))
    .map(({ metadata, spec, status }) => {
      const states = JSON.stringify(status.containerStatuses?.map(({ state }) => state));
      return `${metadata.name} on ${spec.nodeName} is ${status.phase}: ${states}`;
    });
  return lines.join('\n');
}
