// Turns running pods and controllers' templates into the `workloads` fact, which must not change as pods come and go.
// That needs memory: a CronJob has no pod most of the day, and each run of a Job has a name and labels of its own.
import { distinctWorkloads, trimWorkloadOfPod } from '@podpath/snapshot/parse';
import { type KubeWorkload, withoutRunSuffix } from '@podpath/snapshot/wire';
import { MINUTE } from '../support/time.ts';

export interface PodWorkload {
  workload: KubeWorkload;
  /** The pod is one run of something that is started again and again. */
  isRun: boolean;
}

interface Known {
  /** One for each set of labels and ports that its pods have. */
  sorts: KubeWorkload[];
  /** Labels that have shown too many values. */
  varying: Set<string>;
  /** Its controller's template when it last had a pod. */
  template: string | undefined;
  isRun: boolean;
  seenAt: number;
}

/** A database has a primary and replicas. A label with more values than this names each pod or run. */
const MOST_VALUES = 4;
const MOST_SORTS = 16;
/** A weekly run finds its workload still there. */
const KEEP_RUNS_MS = 8 * 24 * 60 * MINUTE;
const MOST_KEPT_RUNS = 2_000;
/** For a controller of a kind that is not watched, whose only pod may be being replaced. */
const KEEP_OTHERS_MS = 10 * MINUTE;

const idOf = ({ namespace, name, kind }: KubeWorkload): string => `${namespace}/${name}/${kind}`;

export function podWorkloadOf(pod: object): PodWorkload | undefined {
  const workload = trimWorkloadOfPod(pod);
  if (!workload) return undefined;
  const { metadata, spec } = pod as { metadata: { generateName?: string }; spec: { restartPolicy?: string } };
  const { kind, name } = workload;
  const ends = kind === 'Job' || (spec.restartPolicy ?? 'Always') !== 'Always';
  // A person's `kubectl run db-1` keeps its name. A CI runner's pod has a random one.
  const isRun = kind === 'Pod' ? Boolean(metadata.generateName) || (ends && /-[a-z\d]{5,}$/.test(name)) : ends;
  return { workload: isRun && kind !== 'CronJob' ? { ...workload, name: withoutRunSuffix(name) } : workload, isRun };
}

function labelsWithManyValues(sorts: readonly KubeWorkload[]): string[] {
  const values = new Map<string, Set<string>>();
  for (const [key, value] of sorts.flatMap(({ labels }) => Object.entries(labels))) {
    values.set(key, (values.get(key) ?? new Set<string>()).add(value));
  }
  return [...values].flatMap(([key, own]) => (own.size > MOST_VALUES ? key : []));
}

function withVarying(sort: KubeWorkload, varying: ReadonlySet<string>): KubeWorkload {
  const keys = Object.keys(sort.labels).filter((key) => varying.has(key));
  if (keys.length === 0) return sort;
  const { namespace, name, kind, labels, varyingLabels = [], ...rest } = sort;
  const steady = Object.fromEntries(Object.entries(labels).filter(([key]) => !varying.has(key)));
  return { namespace, name, kind, labels: steady, varyingLabels: [...varyingLabels, ...keys].sort(), ...rest };
}

export class Workloads {
  readonly #known = new Map<string, Known>();

  has(workload: KubeWorkload): boolean {
    return this.#known.has(idOf(workload));
  }

  /** Takes every running pod and every template, and gives the fact's entries. */
  update(pods: Iterable<PodWorkload>, templates: readonly KubeWorkload[], now: number): KubeWorkload[] {
    const templateOf = new Map(templates.map((template) => [idOf(template), JSON.stringify(template)]));
    const running = new Map<string, PodWorkload[]>();
    for (const pod of pods) {
      const id = idOf(pod.workload);
      if (!running.get(id)?.push(pod)) running.set(id, [pod]);
    }
    for (const [id, own] of running) this.#note(id, own, templateOf.get(id), now);
    this.#forgetIdle((id) => running.has(id), templateOf, now);
    const ofPods = [...this.#known.values()].flatMap(({ sorts }) => sorts);
    return distinctWorkloads(ofPods, templates);
  }

  #note(id: string, pods: readonly PodWorkload[], template: string | undefined, now: number): void {
    const before = this.#known.get(id);
    const isRun = pods.some((pod) => pod.isRun);
    // Runs of different sorts take turns, so the earlier ones are kept.
    const addsUp = isRun && before && before.template === template && before.sorts.length <= MOST_SORTS;
    const seen = distinctWorkloads([...pods.map(({ workload }) => workload), ...(addsUp ? before.sorts : [])]);
    const varying = new Set([...(before?.varying ?? []), ...labelsWithManyValues(seen)]);
    const sorts = varying.size > 0 ? distinctWorkloads(seen.map((sort) => withVarying(sort, varying))) : seen;
    // Deleting first keeps the map in the order of last use.
    this.#known.delete(id);
    this.#known.set(id, { sorts, varying, template, isRun, seenAt: now });
  }

  #forgetIdle(isRunning: (id: string) => boolean, templateOf: ReadonlyMap<string, string>, now: number): void {
    const idleRuns: string[] = [];
    for (const [id, { template, isRun, sorts, seenAt }] of this.#known) {
      if (isRunning(id)) continue;
      // While its template stands, its next pod will be like its last, with the labels that webhooks add.
      if (template !== undefined && template === templateOf.get(id)) continue;
      const isOver = template !== undefined || (!isRun && sorts[0]?.kind === 'Pod');
      if (isOver || now - seenAt > (isRun ? KEEP_RUNS_MS : KEEP_OTHERS_MS)) this.#known.delete(id);
      else if (isRun) idleRuns.push(id);
    }
    for (const id of idleRuns.slice(0, -MOST_KEPT_RUNS)) this.#known.delete(id);
  }
}
