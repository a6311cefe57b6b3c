// How the check's own pods are faring, as their kubelets tell.
import type { KubeApi } from '@podpath/reporter';
import { NAME_LABEL, NODE_POD } from './objects.ts';

interface ContainerState {
  waiting?: { reason?: string; message?: string };
  terminated?: { reason?: string; message?: string };
}

interface Pod {
  metadata: { labels?: Record<string, string> };
  spec: { nodeName: string };
  status: {
    phase?: string;
    reason?: string;
    message?: string;
    containerStatuses?: { state?: ContainerState; lastState?: ContainerState }[];
  };
}

export interface PodStanding {
  isRunning: boolean;
  /** It has failed, so waiting for it is of no use. */
  hasFailed: boolean;
  text: string;
}

export interface NodePods {
  reporter?: PodStanding;
  probe?: PodStanding;
}

const LONGEST_MESSAGE = 300;

function standingOf({ status }: Pod): PodStanding {
  const [{ state = {}, lastState = {} } = {}] = status.containerStatuses ?? [];
  const reason = status.reason ?? state.waiting?.reason ?? state.terminated?.reason ?? status.phase ?? 'Pending';
  const said = status.message ?? (state.terminated ?? lastState.terminated)?.message ?? state.waiting?.message;
  const lastLine = said?.trim().split('\n').at(-1)?.slice(0, LONGEST_MESSAGE);
  return {
    isRunning: reason === 'Running',
    hasFailed: status.phase === 'Failed' || /Err|BackOff|Invalid|OOM/.test(reason),
    text: lastLine ? `${reason} (${lastLine})` : reason,
  };
}

export async function podsByNode(api: KubeApi, namespace: string, signal: AbortSignal): Promise<Map<string, NodePods>> {
  const { items } = await api.get<{ items: Pod[] }>(`/api/v1/namespaces/${namespace}/pods`, signal);
  const byNode = new Map<string, NodePods>();
  for (const pod of items) {
    const role = pod.metadata.labels?.[NAME_LABEL] === NODE_POD ? 'reporter' : 'probe';
    byNode.set(pod.spec.nodeName, { ...byNode.get(pod.spec.nodeName), [role]: standingOf(pod) });
  }
  return byNode;
}
