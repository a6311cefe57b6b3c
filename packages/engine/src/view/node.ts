import {
  type Address,
  entriesOf,
  type Fact,
  type FdbEntry,
  type Gauges,
  type IpFamily,
  isCollected,
  type KubeNode,
  type Link,
  type Neighbour,
  type NodeEntries,
  type NodeFacts,
  type NodeSource,
  type Route,
  RULE_SET_FACTS,
  type Setting,
} from '@podpath/snapshot/wire';
import { stableEntries } from './entries.ts';
import { familyOf, isRoutable } from './ip.ts';
import { distinct } from './lists.ts';
import { memoize, memoizeLast } from './memo.ts';
import { type Notes, noted } from './notes.ts';
import { fdbEntriesFor, neighboursAt, routesCovering } from './tables.ts';

const NO_FACTS: NodeFacts = {};
const VIRTUAL_NODE_TAINT = /^(virtual-kubelet\.io\/|eks\.amazonaws\.com\/compute-type$)/;

const linksByName = memoize((links: readonly Link[]) => new Map(links.map((link) => [link.name, link])));
const settingsByKey = memoize(
  (settings: readonly Setting[]) => new Map(settings.map(({ key, value }) => [key, value])),
);

const rememberNotes = memoizeLast<Notes>();

const osOf = noted((node: NodeView): 'linux' | 'windows' => {
  const said = node.entries('host')?.[0]?.os ?? node.kube?.os ?? node.kube?.versions.os;
  if (said) return /windows/i.test(said) ? 'windows' : 'linux';
  return node.has('hnsNetworks') || node.has('hnsEndpoints') ? 'windows' : 'linux';
});

export const isProbeStopped = noted((node: NodeView) => node.entries('probe')?.[0]?.running === false);

export interface NodeParts {
  name: string;
  kube?: KubeNode;
  source?: NodeSource;
  fresh: boolean;
  settling: boolean;
}

/** One node: what Kubernetes says of it and what it reported. Every look-up gives undefined for "not collected". */
export class NodeView {
  readonly name: string;
  readonly kube: KubeNode | undefined;
  /** Its last report, however old. Rules read `facts` instead. */
  readonly source: NodeSource | undefined;
  /** It has reported lately. */
  readonly fresh: boolean;
  /** It is joining, rebooting or leaving. For a bounded time, nothing about it is a fault. */
  readonly settling: boolean;
  /** Empty once they are stale, so that old facts read as neither healthy nor broken. */
  readonly facts: NodeFacts;

  #notes?: Notes;
  #links?: ReadonlyMap<string, Link>;

  constructor({ name, kube, source, fresh, settling }: NodeParts) {
    this.name = name;
    this.kube = kube;
    this.source = source;
    this.fresh = fresh;
    this.settling = settling;
    this.facts = fresh && source ? source.facts : NO_FACTS;
  }

  get notes(): Notes {
    this.#notes ??= rememberNotes(this.source?.facts, [this.name, this.kube, this.fresh], () => []);
    return this.#notes;
  }

  get os(): 'linux' | 'windows' {
    return osOf(this);
  }

  /** Fargate and virtual-kubelet nodes run no DaemonSets. */
  get isVirtual(): boolean {
    const { labels = {}, taints = [] } = this.kube ?? {};
    return (
      taints.some((key) => VIRTUAL_NODE_TAINT.test(key)) ||
      labels.type === 'virtual-kubelet' ||
      labels['eks.amazonaws.com/compute-type'] === 'fargate' ||
      this.name.startsWith('fargate-ip-')
    );
  }

  /** Something shows that it runs Linux, which `os` otherwise only assumes. */
  get isKnownLinux(): boolean {
    const said = this.has('host') || (this.kube?.os ?? this.kube?.versions.os) !== undefined;
    return this.os === 'linux' && (said || this.has('links') || this.has('routes') || this.has('iptables'));
  }

  get zone(): string | undefined {
    return this.kube?.labels?.['topology.kubernetes.io/zone'];
  }

  get gauges(): Gauges | undefined {
    return this.fresh ? this.source?.gauges : undefined;
  }

  has(name: keyof NodeEntries): boolean {
    return isCollected<unknown>(this.facts[name]);
  }

  /** For the routes, neighbours, FDB or rule sets of every node, use the look-ups below or go chunk by chunk. */
  entries<Name extends keyof NodeEntries>(name: Name): readonly NodeEntries[Name][] | undefined {
    const fact = this.facts[name] as Fact<NodeEntries[Name]> | undefined;
    // A remembered list would keep every node's rules in memory.
    return RULE_SET_FACTS.includes(name) ? entriesOf(fact) : stableEntries(fact);
  }

  /** Also undefined when there is no such link: `has('links')` tells the two apart. */
  link(name: string): Link | undefined {
    this.#links ??= linksByName(this.entries('links') ?? []);
    return this.#links.get(name);
  }

  sysctl(key: string): string | undefined {
    const settings = this.entries('sysctls');
    return settings && settingsByKey(settings).get(key);
  }

  subnetEnv(key: string): string | undefined {
    const settings = this.entries('subnetEnv');
    return settings && settingsByKey(settings).get(key);
  }

  annotation(key: string): string | undefined {
    return this.kube?.annotations?.[key];
  }

  /** The routes of every table that cover an address or range: longest prefix first, then lowest metric. */
  routesTo(addressOrRange: string): readonly Route[] | undefined {
    return routesCovering(familyOf(addressOrRange) === 4 ? this.facts.routes : this.facts.routes6, addressOrRange);
  }

  defaultRoutes(family: IpFamily): readonly Route[] | undefined {
    return this.routesTo(family === 4 ? '0.0.0.0/0' : '::/0');
  }

  neighboursAt(address: string): Neighbour[] | undefined {
    return neighboursAt(this.facts.neighbours, address);
  }

  fdbEntriesFor(mac: string): FdbEntry[] | undefined {
    return fdbEntriesFor(this.facts.fdb, mac);
  }

  /** Without loopback and link-local ones. */
  addressesOn(device: string): Address[] {
    return this.entries('addresses')?.filter((entry) => entry.device === device && isRoutable(entry.address)) ?? [];
  }

  /** The addresses of its probe pod, or of the pod that a capture was taken in. */
  get podAddresses(): string[] {
    const own = this.entries('podAddresses')?.map((entry) => entry.address) ?? [];
    return distinct([...(this.entries('probe')?.[0]?.podAddresses ?? []), ...own.filter(isRoutable)]);
  }
}
