// Pods that wait for an address, and what the kubelet says about them.
import type { KubePod, SandboxEvent } from '@podpath/snapshot/wire';
import { type ClusterView, compareText, distinct, groupBy, listOf, memoize, WAITS } from '../../view/index.ts';

const WAITING = /^(ContainerCreating|Init:0\/\d+|PodInitializing|Pending)$/;
/** A sandbox also fails for a missing pause image or runtime. */
const ABOUT_THE_NETWORK = /network|cni|plugin|ip address/i;

export const NEW_PODS_STUCK = 'New pods there do not start.';

export interface StuckPods {
  node: string;
  /** As `namespace/name`. */
  names: string[];
  /** Empty where no event says why. */
  messages: string[];
}

function isWaiting(pod: KubePod): boolean {
  return pod.node !== undefined && !pod.hostNetwork && pod.ips.length === 0 && WAITING.test(pod.status);
}

const waitingIn = memoize(
  (pods: readonly KubePod[]) => new Map(pods.filter(isWaiting).map((pod) => [`${pod.namespace}/${pod.name}`, pod])),
);
const namespacesIn = memoize((pods: readonly KubePod[]) => new Set(pods.map(({ namespace }) => namespace)));

function isYoung(view: ClusterView, { ageSeconds, createdAt }: KubePod): boolean {
  return (ageSeconds ?? (view.state.at - Date.parse(createdAt ?? '')) / 1000) < WAITS.stuckPod / 1000;
}

/** An event outlives its pod's trouble by an hour. Only a capture's list of pods may simply lack the pod. */
function isCurrent(view: ClusterView, { namespace, pod }: SandboxEvent): boolean {
  const pods = view.entries('pods');
  if (pods && waitingIn(pods).has(`${namespace}/${pod}`)) return true;
  return view.state.collectedByHand === true && !(pods && view.whole('pods') && namespacesIn(pods).has(namespace));
}

/** By node. Without events, a pod counts once it is overdue, though it may be waiting for a volume or an image. */
export const stuckPods = memoize((view: ClusterView): Map<string, StuckPods> => {
  const pods = view.entries('pods');
  const waiting = pods ? waitingIn(pods) : new Map<string, KubePod>();
  const events = view.entries('sandboxEvents');
  const stuck = events
    ? events
        .filter((event) => isCurrent(view, event) && ABOUT_THE_NETWORK.test(event.message))
        .map(({ namespace, pod, node, message }) => ({ name: `${namespace}/${pod}`, node, message }))
    : [...waiting]
        .filter(([, pod]) => !isYoung(view, pod))
        .map(([name, { node }]) => ({ name, node, message: undefined }));
  const byNode = groupBy<{ name: string; node?: string; message?: string }, string | undefined>(
    stuck,
    ({ name, node }) => node ?? waiting.get(name)?.node,
  );
  return new Map(
    view.nodes.flatMap(({ name: node }) => {
      const own = byNode.get(node);
      if (!own) return [];
      const names = distinct(own.map(({ name }) => name)).sort(compareText);
      return [[node, { node, names, messages: distinct(own.map(({ message }) => message)).sort(compareText) }]];
    }),
  );
});

export function describeStuck({ node, names, messages: [message] }: StuckPods): string {
  const waiting = `On ${node}, ${listOf(names)} ${names.length === 1 ? 'waits' : 'wait'} for an address`;
  return message ? `${waiting}: ${message}` : `${waiting}.`;
}
