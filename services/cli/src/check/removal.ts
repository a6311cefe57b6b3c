import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type KubeApi } from '@podpath/reporter';
import { CHECK, NAME_LABEL } from './objects.ts';

interface Namespace {
  metadata: { name: string };
  status?: { conditions?: { type: string; status: string }[] };
}

/** Enough for a kubelet that is alive to stop two small pods. */
const POD_PATIENCE_MS = 15_000;
const NAMESPACE_PATIENCE_MS = 45_000;
const POLL_MS = 500;

function unlessGone(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}

async function within(patienceMs: number, isDone: () => Promise<boolean>): Promise<boolean> {
  const deadline = Date.now() + patienceMs;
  while (!(await isDone())) {
    if (Date.now() > deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

/** The namespaces that earlier checks left, known by both their label and their name. */
export async function findLeftovers(api: KubeApi): Promise<string[]> {
  const selector = encodeURIComponent(`${NAME_LABEL}=${CHECK}`);
  const { items } = await api.get<{ items: Namespace[] }>(`/api/v1/namespaces?labelSelector=${selector}`);
  return items.map(({ metadata }) => metadata.name).filter((name) => name.startsWith(`${CHECK}-`));
}

/** Returns once the namespace's pods are gone, and with them their hold on the nodes' port. */
export async function startRemoval(api: KubeApi, namespace: string): Promise<void> {
  const path = `/api/v1/namespaces/${namespace}`;
  // The namespace goes first, so that its controller finishes the job if this process cannot. 409: it is going already.
  await api
    .send('DELETE', path)
    .catch((error) => (error instanceof ApiError && error.status === 409) || unlessGone(error));
  await api.send('DELETE', `${path}/pods`).catch(unlessGone);
  const areGone = async (): Promise<boolean> => (await api.get<{ items: object[] }>(`${path}/pods`)).items.length === 0;
  // A kubelet that is down never confirms, and would keep the namespace for ever. It stops the pods when it is back.
  if (!(await within(POD_PATIENCE_MS, areGone))) await api.send('DELETE', `${path}/pods?gracePeriodSeconds=0`);
}

/**
 * Kubernetes keeps an emptied namespace for as long as any aggregated API is unavailable, as metrics-server is whenever
 * the overlay is down. A check makes no object of such an API, so nothing is left to wait for.
 */
function waitsOnlyForDiscovery({ status }: Namespace): boolean {
  const holding = status?.conditions?.filter((condition) => condition.status === 'True').map(({ type }) => type);
  return holding?.length === 1 && holding[0] === 'NamespaceDeletionDiscoveryFailure';
}

/** Whether the namespace went in time. */
export async function finishRemoval(api: KubeApi, namespace: string): Promise<boolean> {
  const path = `/api/v1/namespaces/${namespace}`;
  return within(NAMESPACE_PATIENCE_MS, async () => {
    const found = await api.get<Namespace>(path).catch(unlessGone);
    if (found && waitsOnlyForDiscovery(found)) {
      // Without the right to do this, the namespace goes once that API is back.
      await api.send('PUT', `${path}/finalize`, { ...found, spec: { finalizers: [] } }).catch(() => undefined);
    }
    return found === undefined;
  });
}
