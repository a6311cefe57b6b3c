// Workloads as policies see them, read from a pod or from a controller's template. Both give the same entry.
import { type Controller, controllerOf, type KubeWorkload, type WorkloadPort } from '../../wire/index.ts';
import {
  defined,
  type JsonObject,
  marker,
  objectOf,
  objectsOf,
  sortedEntries,
  textOf,
  unlessEmpty,
  wordSet,
} from '../json.ts';
import { toPort } from '../values.ts';
import { identityOf, keepStrings, metadataOf } from './metadata.ts';

const JOB_LABELS = 'batch.kubernetes.io/controller-uid batch.kubernetes.io/job-name controller-uid job-name';

/** What each controller adds to its pods, with a value for each pod, run or revision. */
const ADDED_LABELS = new Map(
  Object.entries({
    Deployment: 'pod-template-hash',
    ReplicaSet: '',
    DaemonSet: 'controller-revision-hash pod-template-generation',
    StatefulSet: 'apps.kubernetes.io/pod-index controller-revision-hash statefulset.kubernetes.io/pod-name',
    Job: JOB_LABELS,
    CronJob: JOB_LABELS,
  }).map(([kind, labels]) => [kind, labels ? [...wordSet(labels)] : []]),
);

const VARYING_LABELS = new Set([
  ...[...ADDED_LABELS.values()].flat(),
  'batch.kubernetes.io/job-completion-index',
  'rollouts-pod-template-hash',
]);

/** Such a label's value stays in the cluster. A policy that selects on it cannot be judged. */
const SECRET_LABEL = /(?:password|passwd|secret|token|api[-_.]?key)$/i;

export const CONTROLLER_KINDS: readonly string[] = [...ADDED_LABELS.keys()];

function ownerOf(object: unknown): Controller | undefined {
  const owners = objectsOf(metadataOf(object).ownerReferences);
  const owner = owners.find(({ controller }) => controller === true) ?? owners[0];
  const name = textOf(owner?.name);
  return name ? { kind: textOf(owner?.kind) ?? '', name } : undefined;
}

function portsOf(spec: JsonObject): WorkloadPort[] {
  const sidecars = objectsOf(spec.initContainers).filter(({ restartPolicy }) => restartPolicy === 'Always');
  return [...objectsOf(spec.containers), ...sidecars]
    .flatMap(({ ports }) => objectsOf(ports))
    .map((port) =>
      defined({
        name: textOf(port.name) || undefined,
        protocol: (textOf(port.protocol) ?? 'TCP').toLowerCase(),
        port: toPort(port.containerPort),
      }),
    );
}

function workloadOf(namespace: string, { kind, name }: Controller, pod: unknown, added: string[] = []): KubeWorkload {
  const { labels } = metadataOf(pod);
  const spec = objectOf(objectOf(pod).spec);
  const varies = (key: string): boolean => SECRET_LABEL.test(key) || (kind !== 'Pod' && VARYING_LABELS.has(key));
  const carried = sortedEntries(labels).map(([key]) => key);
  return defined({
    namespace,
    name,
    kind,
    labels: keepStrings(labels, (key) => !varies(key)) ?? {},
    varyingLabels: unlessEmpty([...new Set([...carried.filter(varies), ...added])].sort()),
    ports: unlessEmpty(portsOf(spec)),
    serviceAccount: textOf(spec.serviceAccountName) || textOf(spec.serviceAccount) || 'default',
    hostNetwork: marker(spec.hostNetwork === true),
  });
}

/** Undefined for a pod that has ended, or that was read from a table, which shows no labels. */
export function trimWorkloadOfPod(pod: unknown): KubeWorkload | undefined {
  const { phase } = objectOf(objectOf(pod).status);
  if (!objectOf(objectOf(pod).spec).containers || phase === 'Succeeded' || phase === 'Failed') return undefined;
  const { namespace, name } = identityOf(pod);
  return workloadOf(namespace, controllerOf(name, ownerOf(pod)), pod);
}

/** Reads one of `CONTROLLER_KINDS`. Undefined for a ReplicaSet or Job that is only a revision or a run of another. */
export function trimWorkloadOfController(controller: unknown): KubeWorkload | undefined {
  const kind = textOf(objectOf(controller).kind) ?? '';
  if (['Deployment', 'Rollout', 'CronJob'].includes(ownerOf(controller)?.kind ?? '')) return undefined;
  const spec = objectOf(objectOf(controller).spec);
  const { template } = kind === 'CronJob' ? objectOf(objectOf(spec.jobTemplate).spec) : spec;
  if (!template) return undefined;
  const { namespace, name } = identityOf(controller);
  return workloadOf(namespace, { kind, name }, template, ADDED_LABELS.get(kind));
}

/** Each sort of pod once, in a fixed order. A template counts only while it has no pod, since webhooks add labels to pods. */
export function distinctWorkloads(
  ofPods: readonly KubeWorkload[],
  ofControllers: readonly KubeWorkload[] = [],
): KubeWorkload[] {
  const idOf = ({ namespace, name, kind }: KubeWorkload): string => `${namespace}/${name}/${kind}`;
  const running = new Set(ofPods.map(idOf));
  const all = [...ofPods, ...ofControllers.filter((workload) => !running.has(idOf(workload)))];
  const byJson = new Map(all.map((workload) => [JSON.stringify(workload), workload]));
  return [...byJson.keys()].sort().flatMap((json) => byJson.get(json) ?? []);
}
