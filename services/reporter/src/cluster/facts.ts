import type {
  ClusterEntries,
  ClusterInfo,
  Collected,
  KubeEndpointSlice,
  KubePod,
  KubeWorkload,
  SandboxEvent,
} from '@podpath/snapshot/wire';
import { entriesOrNone } from '../collect/run.ts';
import { type Environment, readsPolicies } from '../settings.ts';
import type { Endpoint } from '../support/addresses.ts';
import { MINUTE, SECOND } from '../support/time.ts';
import type { KubeApi } from './api.ts';
import { type Item, Mirror } from './mirror.ts';
import type { ListedFact } from './resource.ts';
import { RESOURCES, RESOURCES_WITHOUT_POLICIES } from './resources.ts';
import { webhookFailuresIn } from './webhook-failures.ts';
import { Workloads } from './workloads.ts';

/** Every pod waits a moment for its address, and that is no news. */
const STUCK_AFTER_MS = 20 * SECOND;
/** The kubelet repeats the event for as long as the pod is stuck, though at times only every five minutes. */
const RECENT_EVENT_MS = 10 * MINUTE;
const MAX_EVENTS = 200;
const TURNED_OFF = "it is turned off, by the chart's policies.enabled or by PODPATH_POLICIES";

export const LISTED_FACTS = [...new Set(RESOURCES.map(({ fact }) => fact))];

/** Only the network's own pods keep their containers. The others are here because they wait for an address. */
export function isNetworksOwn(pod: KubePod): boolean {
  return pod.containers !== undefined;
}

/** The latest event of each pod, in an order that repeats do not disturb. */
function recentEvents(items: Item[], now: number): object[] {
  const recent = items.filter(({ at }) => now - at < RECENT_EVENT_MS).sort((a, b) => a.at - b.at);
  const events = recent.map(({ entry }) => entry as SandboxEvent);
  const byPod = new Map(events.map((event) => [`${event.namespace}/${event.pod}`, event]));
  return [...byPod]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(0, MAX_EVENTS)
    .map(([, event]) => event);
}

function entriesOf(fact: ListedFact, mirrors: readonly Mirror[], now: number): object[] {
  const items = mirrors.flatMap((mirror) =>
    [...mirror.items].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item),
  );
  if (fact === 'sandboxEvents') return recentEvents(items, now);
  if (fact === 'webhookFailures') return webhookFailuresIn(items, now).slice(0, MAX_EVENTS);
  const isNews = ({ entry, at }: Item): boolean => isNetworksOwn(entry as KubePod) || now - at > STUCK_AFTER_MS;
  return (fact === 'pods' ? items.filter(isNews) : items).map(({ entry }) => entry);
}

function workloadsIn(mirrors: readonly Mirror[], workloads: Workloads, now: number): object[] {
  const templates = mirrors.filter(({ resource, problem }) => !resource.workloadOf && !problem);
  const pods = mirrors.flatMap((mirror) => [...mirror.workloads.values()]);
  return workloads.update(pods, entriesOf('workloads', templates, now) as KubeWorkload[], now);
}

/** Whoever calls this again and again passes the same `workloads`, which remembers those that have no pod just now. */
export function factsOf(
  mirrors: readonly Mirror[],
  names: Iterable<ListedFact>,
  now: number,
  workloads = new Workloads(),
): Collected<ClusterEntries> {
  const facts = [...names].map((fact) => {
    const sources = mirrors.filter(
      ({ resource }) => resource.fact === fact || (fact === 'workloads' && resource.workloadOf),
    );
    if (sources.length === 0) return [fact, { notCollected: TURNED_OFF }];
    // A part of a list would read as the absence of the rest.
    const problem = sources.find((mirror) => mirror.problem && !mirror.resource.optional)?.problem;
    if (problem) return [fact, { notCollected: problem.slice(0, 500) }];
    return [fact, fact === 'workloads' ? workloadsIn(sources, workloads, now) : entriesOf(fact, sources, now)];
  });
  return Object.fromEntries(facts);
}

/** The addresses behind the `kubernetes` Service. */
export function apiEndpoints(facts: Collected<ClusterEntries>): Endpoint[] {
  const isApi = ({ namespace, service }: KubeEndpointSlice): boolean =>
    namespace === 'default' && service === 'kubernetes';
  return entriesOrNone(facts.endpointSlices)
    .filter(isApi)
    .flatMap(({ endpoints, ports }) =>
      endpoints.flatMap(({ address }) => ports.map(({ port }) => ({ host: address, port }))),
    );
}

/** Each part is optional, for an API server that is old or that refuses it. What was known before stands in. */
export async function readInfo(api: KubeApi, known: ClusterInfo, signal?: AbortSignal): Promise<ClusterInfo> {
  const get = <Body>(path: string): Promise<Body | undefined> => api.get<Body>(path, signal).catch(() => undefined);
  const [namespace, version, ranges] = await Promise.all([
    get<{ metadata: { uid: string } }>('/api/v1/namespaces/kube-system'),
    get<{ gitVersion: string }>('/version'),
    get<{ items: { spec: { cidrs: string[] } }[] }>('/apis/networking.k8s.io/v1/servicecidrs'),
  ]);
  return {
    uid: namespace?.metadata.uid ?? known.uid,
    serverVersion: version?.gitVersion ?? known.serverVersion,
    serviceCidrs: ranges?.items.flatMap(({ spec }) => spec.cidrs) ?? known.serviceCidrs,
  };
}

/** Lists everything once. */
export async function loadCluster(
  api: KubeApi,
  env: Environment,
  signal?: AbortSignal,
): Promise<{ info: ClusterInfo; mirrors: Mirror[] }> {
  const resources = readsPolicies(env) ? RESOURCES : RESOURCES_WITHOUT_POLICIES;
  // This goes first, so that the lists start at an address that answers.
  const info = await readInfo(api, {}, signal);
  const mirrors = resources.map((resource) => new Mirror(api, resource));
  await Promise.all(mirrors.map((mirror) => mirror.load(signal)));
  return { info, mirrors };
}

export async function collectCluster(api: KubeApi, env: Environment = {}): Promise<Collected<ClusterEntries>> {
  const { info, mirrors } = await loadCluster(api, env);
  return { info: [info], ...factsOf(mirrors, LISTED_FACTS, Date.now()) };
}
