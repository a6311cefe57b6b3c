import type { ClusterEntries, ClusterState, Fact, KubeNode, KubePod, KubeService } from '@podpath/snapshot/wire';
import { changedAt, stableEntries } from './entries.ts';
import { compareText, groupBy } from './lists.ts';
import { memoize } from './memo.ts';
import { NodeView } from './node.ts';
import { type ProbeOptions, Probes } from './probes.ts';
import { DEFAULT_GRACE, WAITS } from './waits.ts';

/** These change by the minute. The rest of a silent cluster reporter's facts still describe the cluster. */
const PERISHABLE_FACTS: readonly (keyof ClusterEntries)[] = [
  'pods',
  'services',
  'endpointSlices',
  'sandboxEvents',
  'apiServices',
  'webhookFailures',
];

const podsByNode = memoize((pods: readonly KubePod[]) => groupBy(pods, (pod) => pod.node));
const endpointsByService = memoize((slices: readonly ClusterEntries['endpointSlices'][]) => {
  const groups = groupBy(slices, (slice) => `${slice.namespace}/${slice.service}`);
  return new Map([...groups].map(([service, own]) => [service, own.flatMap((slice) => slice.endpoints)]));
});
const byName = memoize(
  (nodes: readonly KubeNode[]) =>
    new Map(nodes.toSorted((a, b) => compareText(a.name, b.name)).map((node) => [node.name, node])),
);
const namesIn = memoize((kubeNodes: ReadonlyMap<string, KubeNode>) => [...kubeNodes.keys()]);
const indexesOf = memoize((names: readonly string[]) => new Map(names.map((name, index) => [name, index])));

export interface ViewOptions extends Pick<ProbeOptions, 'isHeld' | 'isAftermath' | 'sentSince' | 'passedBefore'> {
  /** How long a reporter may be silent before that is a finding. */
  silentAfterMs?: number;
  settlingNodes?: ReadonlySet<string>;
}

export interface Endpoint {
  address: string;
  ready: boolean;
  node?: string;
}

/** Everything that is known of a cluster at one moment, merged by node. */
export class ClusterView {
  readonly state: ClusterState;
  readonly silentAfterMs: number;
  /** Whether the cluster reporter has reported lately. */
  readonly clusterFresh: boolean;
  /** In name order, so that the order of the input never shows in a diagnosis. */
  readonly nodes: readonly NodeView[];

  readonly #options: ViewOptions;
  #probes: Probes | undefined;
  readonly #indexes: ReadonlyMap<string | undefined, number>;

  constructor(state: ClusterState, options: ViewOptions = {}) {
    this.state = state;
    this.silentAfterMs = options.silentAfterMs ?? DEFAULT_GRACE.silentSeconds * 1000;
    this.clusterFresh = this.#isFresh(state.cluster);
    const kubeNodes = byName(this.entries('nodes') ?? []);
    const names = this.#nodeNames(kubeNodes);
    this.#indexes = indexesOf(names);
    this.nodes = names.map((name) => {
      const source = state.nodes.get(name);
      const settling = options.settlingNodes?.has(name) ?? false;
      return new NodeView({ name, kube: kubeNodes.get(name), source, fresh: this.#isFresh(source), settling });
    });
    this.#options = options;
  }

  /** Made when first asked for, since that reads every node's results, and a trace or an epoch needs none. */
  get probes(): Probes {
    this.#probes ??= new Probes(this, { ...this.#options, provenance: this.state });
    return this.#probes;
  }

  /** A capture has no age at which it turns stale. */
  get staleAfterMs(): number {
    return this.state.timeless ? Number.POSITIVE_INFINITY : Math.min(WAITS.stale, this.silentAfterMs);
  }

  node(name: string | undefined): NodeView | undefined {
    const index = this.#indexes.get(name);
    return index === undefined ? undefined : this.nodes[index];
  }

  /** Its place in `nodes`, or -1. */
  indexOf(name: string | undefined): number {
    return this.#indexes.get(name) ?? -1;
  }

  /** Undefined for "not collected". */
  entries<Name extends keyof ClusterEntries>(name: Name): readonly ClusterEntries[Name][] | undefined {
    if (!this.clusterFresh && PERISHABLE_FACTS.includes(name)) return undefined;
    return stableEntries(this.state.cluster?.facts[name] as Fact<ClusterEntries[Name]> | undefined);
  }

  /** As `entries`, for concluding that an object is absent: undefined also for a list that went through `grep`. */
  whole<Name extends keyof ClusterEntries>(name: Name): readonly ClusterEntries[Name][] | undefined {
    return this.state.partial?.includes(name) ? undefined : this.entries(name);
  }

  podsOn(node: string): readonly KubePod[] | undefined {
    const pods = this.entries('pods');
    return pods && (podsByNode(pods).get(node) ?? []);
  }

  endpointsOf(service: KubeService): readonly Endpoint[] | undefined {
    const slices = this.entries('endpointSlices');
    const endpoints = slices && endpointsByService(slices).get(`${service.namespace}/${service.name}`);
    return endpoints ?? (this.whole('endpointSlices') && []);
  }

  /** When a node last spoke, or else was first due to. Time during which the service was down does not count. */
  silentSince(node: NodeView): number {
    if (node.source) return this.silenceCountsFrom(node.source.lastSeenAt);
    const connectedAt = changedAt(this.state.cluster?.facts.info);
    return this.silenceCountsFrom(Math.max(Date.parse(node.kube?.createdAt ?? '') || 0, connectedAt));
  }

  /** A silence that began while the service was down counts from its return, and leaves reporters time to retry. */
  silenceCountsFrom(lastSeenAt: number): number {
    const { ingestUpSince = lastSeenAt } = this.state;
    return lastSeenAt >= ingestUpSince
      ? lastSeenAt
      : ingestUpSince + Math.max(0, WAITS.returnAfterOutage - this.silentAfterMs);
  }

  /** It has not reported for longer than a reboot takes. Never true in a capture. */
  isSilent(node: NodeView): boolean {
    return !this.state.timeless && this.state.at - this.silentSince(node) >= this.silentAfterMs;
  }

  #isFresh(source: { lastSeenAt: number } | undefined): boolean {
    return source !== undefined && this.state.at - source.lastSeenAt < this.staleAfterMs;
  }

  #nodeNames(kubeNodes: ReadonlyMap<string, KubeNode>): readonly string[] {
    const known = namesIn(kubeNodes);
    const { collectedByHand, probedByHand, nodes } = this.state;
    // A live list of nodes is complete, so a reporter that it lacks belongs to a deleted node.
    if (!collectedByHand && this.clusterFresh && known.length > 0) return known;
    const probed = probedByHand ? [...nodes.values()].flatMap(({ facts }) => stableEntries(facts.probes) ?? []) : [];
    const names = new Set([...known, ...nodes.keys(), ...probed.flatMap((probe) => probe.to ?? [])]);
    return [...names].sort(compareText);
  }
}
