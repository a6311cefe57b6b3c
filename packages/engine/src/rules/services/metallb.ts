// MetalLB, as far as its pods and resources show it: which nodes may announce a load balancer's address, and why not.
import type { BalancerResource, KubePod, KubeService } from '@podpath/snapshot/wire';
import semver from 'semver';
import {
  type ClusterView,
  contains,
  distinct,
  field,
  flagIn,
  groupBy,
  memoize,
  type NodeView,
  parseIp,
  plainVersion,
} from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';

export const EXCLUDE_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
const FIRST_TO_HONOUR_LABEL = '0.14.0';
/** Labels that are collected wherever a node has them. Of any other, only a value that some node shows is known. */
const ALWAYS_COLLECTED = /^node-role\.kubernetes\.io\//;

/** Why a node does not announce, with what is easiest to mend first. */
export const OBSTACLES = ['speaker', 'network', 'label', 'interface', 'selector', 'endpoint'] as const;
export type Obstacle = (typeof OBSTACLES)[number];

export interface MetalLb {
  speakers: ReadonlyMap<string | undefined, KubePod[]>;
  /** Whether a node without a speaker's pod is known to have no speaker. */
  listsSpeakers: boolean;
  controllers: KubePod[];
  namespace: string;
  version?: string;
  honoursLabel: boolean;
  /** The `loadBalancerClass` that it serves. */
  lbClass?: string;
  resources(kind: string): readonly BalancerResource[];
}

function isPart(part: string, { namespace, name, labels }: Pick<KubePod, 'namespace' | 'name' | 'labels'>): boolean {
  const names = [namespace, name, labels?.app, labels?.['app.kubernetes.io/name']];
  return names.some((text) => text?.includes('metallb')) && new RegExp(`(^|metallb-)${part}(-|$)`).test(name);
}

/** Undefined where its speakers are not deployed: its controller alone only hands out addresses. */
export const metalLbOf = memoize((view: ClusterView): MetalLb | undefined => {
  const pods = view.entries('pods') ?? [];
  const speakers = pods.filter((pod) => isPart('speaker', pod));
  const daemonSet = view.entries('daemonSets')?.find((set) => isPart('speaker', set));
  const resources = groupBy(view.entries('balancerResources') ?? [], ({ kind }) => kind);
  const controllers = pods.filter((pod) => isPart('controller', pod));
  // A capture may hold MetalLB's resources and none of its pods.
  const onlyResources = view.state.collectedByHand && controllers.length === 0;
  const sample = speakers[0] ?? daemonSet;
  const namespace = (sample ?? (onlyResources ? view.entries('balancerResources')?.[0] : undefined))?.namespace;
  if (namespace === undefined) return undefined;
  const container = sample?.containers?.find(({ image }) => image?.includes('speaker'));
  const version = plainVersion(/:v?(\d+\.\d+\.\d+)/.exec(container?.image ?? '')?.[1]);
  const isOlder = version !== undefined && semver.lt(version, FIRST_TO_HONOUR_LABEL);
  return {
    speakers: groupBy(speakers, ({ node }) => node),
    listsSpeakers: speakers.every(({ node }) => node) && speakers.length + controllers.length > 0,
    controllers,
    namespace,
    version,
    honoursLabel: !isOlder && flagIn(container?.args, '--ignore-exclude-lb') !== 'true',
    lbClass: flagIn(container?.args, '--lb-class'),
    resources: (kind) => resources.get(kind) ?? [],
  };
});

function listAt(value: unknown, key: string): unknown[] {
  const list = field(value, key);
  return Array.isArray(list) ? list : [];
}

/** A pool's entry is a CIDR, or two addresses with a dash between them. */
function covers(range: string, address: string): boolean {
  if (!range.includes('-')) return contains(range, address);
  const [first, last, ip] = [...range.split('-', 2), address].map((text) => parseIp(text.trim()));
  return !!first && !!last && ip?.family === first.family && first.value <= ip.value && ip.value <= last.value;
}

export function poolOfAddress({ resources }: MetalLb, address: string): BalancerResource | undefined {
  return resources('IPAddressPool').find(({ spec }) =>
    listAt(spec, 'addresses').some((range) => covers(String(range), address)),
  );
}

/** The labels of pools are not collected, so an advertisement that selects by them is taken to match. */
export function advertisementsOf({ resources }: MetalLb, pool: BalancerResource): BalancerResource[] {
  return [...resources('L2Advertisement'), ...resources('BGPAdvertisement')].filter(({ spec }) => {
    const named = listAt(spec, 'ipAddressPools');
    return named.length === 0 || named.includes(pool.name) || listAt(spec, 'ipAddressPoolSelectors').length > 0;
  });
}

const labelKeysIn = memoize(
  (view: ClusterView) => new Set(view.nodes.flatMap(({ kube }) => Object.keys(kube?.labels ?? {}))),
);

/** True unless the collected labels show that none of a resource's selectors takes the node. */
function maySelect(view: ClusterView, { spec }: BalancerResource, node: NodeView): boolean {
  const mayHold = (key: string, operator: unknown, values: unknown[]): boolean => {
    const labels = node.kube?.labels;
    if (!labels || !(labelKeysIn(view).has(key) || ALWAYS_COLLECTED.test(key))) return true;
    const value = labels[key];
    if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
    return values.map(String).includes(value as string) === (operator === 'In');
  };
  const mayMatch = (selector: unknown): boolean =>
    Object.entries(field(selector, 'matchLabels') ?? {}).every(([key, value]) => mayHold(key, 'In', [value])) &&
    listAt(selector, 'matchExpressions').every((term) =>
      mayHold(String(field(term, 'key')), field(term, 'operator'), listAt(term, 'values')),
    );
  const selectors = listAt(spec, 'nodeSelectors');
  return selectors.length === 0 || selectors.some(mayMatch);
}

export function interfacesOf(advertisements: readonly BalancerResource[]): string[] {
  return distinct(advertisements.flatMap(({ spec }) => listAt(spec, 'interfaces').map(String)));
}

/** What keeps a node from announcing any service under these advertisements. With none, they are not known. */
export function obstaclesOn(
  view: ClusterView,
  metalLb: MetalLb,
  advertisements: readonly BalancerResource[],
  node: NodeView,
): Obstacle[] {
  const peers = metalLb.resources('BGPPeer');
  const hasPeer = peers.length === 0 || peers.some((peer) => maySelect(view, peer, node));
  const selecting = advertisements.filter(
    (one) => maySelect(view, one, node) && (one.kind !== 'BGPAdvertisement' || hasPeer),
  );
  const lacksInterface = (one: BalancerResource): boolean => {
    const names = interfacesOf([one]);
    return names.length > 0 && node.has('links') && !names.some((name) => node.link(name));
  };
  const speakers = metalLb.speakers.get(node.name) ?? [];
  const applies: Record<Obstacle, boolean> = {
    speaker: metalLb.listsSpeakers && speakers.every((pod) => troubleOf(pod)),
    network: node.kube?.networkUnavailable === true,
    label: metalLb.honoursLabel && node.kube?.labels?.[EXCLUDE_LABEL] !== undefined,
    interface: selecting.length > 0 && selecting.every(lacksInterface),
    selector: advertisements.length > 0 && selecting.length === 0,
    endpoint: false,
  };
  return OBSTACLES.filter((obstacle) => applies[obstacle]);
}

/** The nodes to which `externalTrafficPolicy: Local` limits the announcement. Undefined if there is no such limit. */
export function localNodesOf(view: ClusterView, service: KubeService): ReadonlySet<string> | undefined {
  const ready = view.endpointsOf(service)?.filter((endpoint) => endpoint.ready);
  if (service.externalTrafficPolicy !== 'Local' || !ready?.every(({ node }) => node)) return undefined;
  return new Set(distinct(ready.map(({ node }) => node)));
}
