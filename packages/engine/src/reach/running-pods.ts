// Reporters send no list of all pods, because it would change all the time. A pod's name still leads to its workload,
// since controllers name pods after themselves, and to its address if a service selects it.
import { type KubeEndpointSlice, type KubeWorkload, withoutRunSuffix } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, groupBy, memoize } from '../view/index.ts';

export interface Placement {
  node?: string;
  addresses?: readonly string[];
}

export interface RunningPod extends Placement {
  workloads: readonly KubeWorkload[];
}

const RANDOM = '[bcdfghjklmnpqrstvwxz2-9]';

/** What each controller puts after its own name. */
const POD_SUFFIXES: [kinds: RegExp, suffix: RegExp][] = [
  [/^Pod$/, /$/],
  [/^Deployment$/, new RegExp(`-${RANDOM}{5,10}-${RANDOM}{5}$`)],
  [/^CronJob$/, new RegExp(`-\\d{8,10}(?:-\\d+)?-${RANDOM}{5}$`)],
  [/^(?!Pod$|Deployment$|CronJob$|StatefulSet$)/, new RegExp(`-${RANDOM}{5}$`)],
  [/^(?!Pod$|Deployment$|CronJob$|DaemonSet$)/, /-\d+$/],
];

/** Kubernetes cuts a generated name to this length, and then adds five random characters. */
const LONGEST_STEM = 58;

const NO_WORKLOADS: readonly KubeWorkload[] = [];
const NO_SLICES: readonly KubeEndpointSlice[] = [];

const byNamespace = memoize((workloads: readonly KubeWorkload[]) => groupBy(workloads, ({ namespace }) => namespace));

const servingPods = memoize((slices: readonly KubeEndpointSlice[]) => {
  const all = slices.flatMap(({ namespace, endpoints }) =>
    endpoints.flatMap(({ pod, address, node }) => (pod ? [{ path: `${namespace}/${pod}`, address, node }] : [])),
  );
  return {
    byPath: groupBy(all, ({ path }) => path),
    byAddress: new Map(all.map(({ address, path }) => [address, path])),
  };
});

export function workloadsIn(view: ClusterView, namespace: string): readonly KubeWorkload[] {
  return byNamespace(view.entries('workloads') ?? NO_WORKLOADS).get(namespace) ?? NO_WORKLOADS;
}

function ownersOf(pod: string, workloads: readonly KubeWorkload[]): KubeWorkload[] {
  const stem = pod.slice(0, LONGEST_STEM);
  const tests: ((workload: KubeWorkload) => boolean)[] = [
    ...POD_SUFFIXES.filter(([, suffix]) => suffix.test(pod)).map(([kinds, suffix]) => {
      const owner = pod.replace(suffix, '');
      return ({ kind, name }: KubeWorkload) => name === owner && kinds.test(kind);
    }),
    ({ kind, name }) =>
      name === withoutRunSuffix(pod) && !/^(?:Deployment|StatefulSet|DaemonSet)$/.test(kind) && pod !== name,
    ({ name }) =>
      pod.length > LONGEST_STEM && (name.startsWith(stem) || new RegExp(`^-${RANDOM}*$`).test(stem.replace(name, ''))),
  ];
  const found = tests.map((test) => workloads.filter(test)).find((owners) => owners.length > 0) ?? [];
  return distinct(found.map(({ name }) => name)).length === 1 ? found : [];
}

/** `path` is `NAMESPACE/POD`. The name alone does not show that such a pod exists. */
export function runningPod(view: ClusterView, path: string): RunningPod | undefined {
  const [namespace = '', name = ''] = path.split('/');
  const workloads = ownersOf(name, workloadsIn(view, namespace));
  const serving = servingPods(view.entries('endpointSlices') ?? NO_SLICES).byPath.get(path) ?? [];
  const addresses = distinct(serving.map(({ address }) => address));
  return workloads.length > 0 ? { workloads, node: serving[0]?.node, addresses } : undefined;
}

export function runningPodAt(view: ClusterView, address: string): RunningPod | undefined {
  const path = servingPods(view.entries('endpointSlices') ?? NO_SLICES).byAddress.get(address);
  return path === undefined ? undefined : runningPod(view, path);
}
