// A cluster that a test edits step by step and then diagnoses. Every edit changes the scenario and returns it.
import {
  AS_CAPTURED,
  type ClusterEntries,
  type ClusterState,
  type Collected,
  chunkFacts,
  entriesOf,
  type Fact,
  type Facts,
  type Gauges,
  type IpFamily,
  isCollected,
  type KubeNode,
  type NodeEntries,
  type NodeSource,
  type ProbeKind,
  type ProbeResult,
} from '@podpath/snapshot/wire';
import { findCauses, type RunOptions } from '../diagnosis/causes.ts';
import { diagnosisOf } from '../diagnosis/diagnose.ts';
import { toFinding } from '../diagnosis/findings.ts';
import type { Diagnosis, Finding } from '../finding.ts';
import { ClusterView, familyOf } from '../view/index.ts';

export const NOW = Date.parse('2030-01-01T12:00:00Z');
export const MINUTES = 60_000;

/** Every node that has facts. */
export const EVERY_NODE = Symbol('every node');

type OneOrMany<Item> = Item | readonly Item[];
type Nodes = OneOrMany<string> | typeof EVERY_NODE;

/** Fields that are left out match anything. */
export interface ProbeFilter {
  kind?: OneOrMany<ProbeKind>;
  from?: OneOrMany<string>;
  to?: OneOrMany<string>;
  /** At either end. */
  touching?: OneOrMany<string>;
  /** Only between two different nodes. */
  crossing?: true;
  family?: IpFamily;
}

export interface NodeData extends Partial<Omit<NodeSource, 'facts'>> {
  facts: Collected<NodeEntries>;
}

const asList = <Item>(value: OneOrMany<Item>): readonly Item[] => (Array.isArray(value) ? value : [value as Item]);

function matches(filter: ProbeFilter, from: string, { kind, to, address }: ProbeResult): boolean {
  const allows = <Item>(wanted: OneOrMany<Item> | undefined, value: Item | undefined): boolean =>
    wanted === undefined || asList<Item | undefined>(wanted).includes(value);
  return (
    allows(filter.kind, kind) &&
    allows(filter.from, from) &&
    allows(filter.to, to) &&
    (allows(filter.touching, from) || allows(filter.touching, to)) &&
    (!filter.crossing || (to !== undefined && to !== from)) &&
    allows(filter.family, familyOf(address ?? ''))
  );
}

function editableCopy<Entries>(facts: Facts<Entries>): Collected<Entries> {
  const named = Object.entries(facts) as [string, Fact<unknown>][];
  const plain = named.map(([name, fact]) => [name, isCollected(fact) ? entriesOf(fact) : fact]);
  return structuredClone(Object.fromEntries(plain));
}

function listIn<Entries, Name extends keyof Entries>(facts: Collected<Entries>, name: Name): Entries[Name][] {
  const entries = facts[name];
  return Array.isArray(entries) ? entries : [];
}

export class Scenario {
  cluster: Collected<ClusterEntries> | undefined;
  nodes: Map<string, NodeData>;

  #provenance = AS_CAPTURED;
  #clusterSeenAt = NOW;
  #settling: ReadonlySet<string> = new Set();
  readonly #since = new Map<string, number>();

  constructor(state: Pick<ClusterState, 'cluster' | 'nodes'>) {
    this.cluster = state.cluster && editableCopy(state.cluster.facts);
    this.nodes = new Map(
      [...state.nodes].map(([name, { facts, gauges }]) => [name, { facts: editableCopy(facts), gauges }]),
    );
  }

  // A node's facts

  entries<Name extends keyof NodeEntries>(node: string, fact: Name): NodeEntries[Name][] {
    return listIn(this.#node(node).facts, fact);
  }

  /** `change` returns the new entries. A fact that was not collected starts empty. */
  edit<Name extends keyof NodeEntries>(
    nodes: Nodes,
    fact: Name,
    change: (entries: NodeEntries[Name][], node: string) => NodeEntries[Name][],
  ): this {
    for (const node of this.#names(nodes)) {
      Object.assign(this.#node(node).facts, { [fact]: change(this.entries(node, fact), node) });
    }
    return this;
  }

  set<Name extends keyof NodeEntries>(nodes: Nodes, fact: Name, entries: NodeEntries[Name][]): this {
    return this.edit(nodes, fact, () => structuredClone(entries));
  }

  add<Name extends keyof NodeEntries>(nodes: Nodes, fact: Name, ...added: NodeEntries[Name][]): this {
    return this.edit(nodes, fact, (entries) => [...entries, ...structuredClone(added)]);
  }

  remove<Name extends keyof NodeEntries>(nodes: Nodes, fact: Name, where: (entry: NodeEntries[Name]) => unknown): this {
    return this.edit(nodes, fact, (entries) => entries.filter((entry) => !where(entry)));
  }

  update<Name extends keyof NodeEntries>(
    nodes: Nodes,
    fact: Name,
    where: (entry: NodeEntries[Name]) => unknown,
    patch: Partial<NodeEntries[Name]>,
  ): this {
    return this.edit(nodes, fact, (entries) => entries.map((entry) => (where(entry) ? { ...entry, ...patch } : entry)));
  }

  /** These facts were not collected. */
  drop(nodes: Nodes, ...facts: (keyof NodeEntries)[]): this {
    for (const node of this.#names(nodes)) for (const fact of facts) delete this.#node(node).facts[fact];
    return this;
  }

  /** Only these facts, and the probes, were collected, as when someone pastes a few commands. */
  keepOnly(nodes: Nodes, ...facts: (keyof NodeEntries)[]): this {
    for (const node of this.#names(nodes)) {
      const collected = Object.keys(this.#node(node).facts) as (keyof NodeEntries)[];
      this.drop(node, ...collected.filter((fact) => fact !== 'probes' && !facts.includes(fact)));
    }
    return this;
  }

  sysctl(nodes: Nodes, key: string, value: string): this {
    return this.remove(nodes, 'sysctls', (setting) => setting.key === key).add(nodes, 'sysctls', { key, value });
  }

  gauges(nodes: Nodes, gauges: Gauges): this {
    for (const name of this.#names(nodes)) this.#node(name).gauges = { ...this.#node(name).gauges, ...gauges };
    return this;
  }

  // Kubernetes objects

  editCluster<Name extends keyof ClusterEntries>(
    fact: Name,
    change: (entries: ClusterEntries[Name][]) => ClusterEntries[Name][],
  ): this {
    this.cluster = { ...this.cluster, [fact]: change(listIn(this.cluster ?? {}, fact)) };
    return this;
  }

  addToCluster<Name extends keyof ClusterEntries>(fact: Name, ...added: ClusterEntries[Name][]): this {
    return this.editCluster(fact, (entries) => [...entries, ...added]);
  }

  removeFromCluster<Name extends keyof ClusterEntries>(
    fact: Name,
    where: (entry: ClusterEntries[Name]) => unknown,
  ): this {
    return this.editCluster(fact, (entries) => entries.filter((entry) => !where(entry)));
  }

  updateCluster<Name extends keyof ClusterEntries>(
    fact: Name,
    where: (entry: ClusterEntries[Name]) => unknown,
    patch: Partial<ClusterEntries[Name]>,
  ): this {
    return this.editCluster(fact, (entries) => entries.map((entry) => (where(entry) ? { ...entry, ...patch } : entry)));
  }

  /** With no names, there are no Kubernetes objects at all. */
  dropFromCluster(...facts: (keyof ClusterEntries)[]): this {
    if (facts.length === 0) this.cluster = undefined;
    for (const fact of facts) delete this.cluster?.[fact];
    return this;
  }

  /** Changes Node objects. Annotations, labels and versions are merged. */
  kubeNode(nodes: Nodes, patch: Partial<KubeNode>): this {
    const patched = (node: KubeNode): KubeNode => ({
      ...node,
      ...patch,
      annotations: { ...node.annotations, ...patch.annotations },
      labels: { ...node.labels, ...patch.labels },
      versions: { ...node.versions, ...patch.versions },
    });
    const names = this.#names(nodes);
    return this.editCluster('nodes', (all) => all.map((node) => (names.includes(node.name) ? patched(node) : node)));
  }

  // Probes

  /** Makes existing probes fail. It throws if a filter matches none, since the case would then test nothing. */
  fail(...filters: ProbeFilter[]): this {
    return this.#setResults(filters, 'fail');
  }

  pass(...filters: ProbeFilter[]): this {
    return this.#setResults(filters, 'ok');
  }

  /** Adds a result that the capture lacks. */
  probe(from: Nodes, kind: ProbeKind, result: 'ok' | 'fail', target: Partial<ProbeResult> = {}): this {
    return this.add(from, 'probes', { kind, result, ...target });
  }

  withoutProbes(filter: ProbeFilter = {}): this {
    return this.edit(EVERY_NODE, 'probes', (results, from) => results.filter((one) => !matches(filter, from, one)));
  }

  // Live clusters

  /** As reporters would send it: every source has just spoken, and `service` and `dns` probes have no peer. */
  live(): this {
    this.#provenance = {};
    const peerless: ProbeKind[] = ['service', 'host-service', 'dns', 'dns-upstream'];
    return this.update(EVERY_NODE, 'probes', ({ kind }) => peerless.includes(kind), { to: undefined });
  }

  silentFor(nodes: Nodes, milliseconds: number): this {
    for (const node of this.#names(nodes)) this.#node(node).lastSeenAt = NOW - milliseconds;
    return this;
  }

  clusterSilentFor(milliseconds: number): this {
    this.#clusterSeenAt = NOW - milliseconds;
    return this;
  }

  /** These nodes are joining, rebooting or leaving. Their probes still count. */
  settling(nodes: Nodes): this {
    this.#settling = new Set(this.#names(nodes));
    return this;
  }

  /** Sets a fact's `since`. */
  unchangedFor(nodes: Nodes, fact: keyof NodeEntries, milliseconds: number): this {
    for (const node of this.#names(nodes)) this.#since.set(`${fact} ${node}`, NOW - milliseconds);
    return this;
  }

  // Results

  state(): ClusterState {
    const nodes = [...this.nodes].map(([name, data]): [string, NodeSource] => [
      name,
      { lastSeenAt: NOW, ...data, facts: this.#chunked(name, data) },
    ]);
    const cluster = this.cluster && { facts: chunkFacts(this.cluster), lastSeenAt: this.#clusterSeenAt };
    return { at: NOW, ...this.#provenance, cluster, nodes: new Map(nodes) };
  }

  view(): ClusterView {
    return new ClusterView(this.state(), { settlingNodes: this.#settling });
  }

  /** A rule that throws fails the test, although the product would carry on without it. */
  diagnose(options?: RunOptions): Diagnosis {
    const view = this.view();
    const causes = findCauses(view, options);
    if (causes.failures[0]) throw causes.failures[0].error;
    return diagnosisOf(
      view,
      causes.found.map((cause) => toFinding(view, cause)),
      causes,
    );
  }

  /** The findings above `info`. */
  alarms(): Finding[] {
    return this.diagnose().findings.filter((finding) => finding.severity !== 'info');
  }

  /** The alarms as `rule: node, node`, for comparing with a list. */
  verdicts(): string[] {
    return this.alarms().map(({ rule, nodes }) => (nodes.length > 0 ? `${rule}: ${nodes.join(', ')}` : rule));
  }

  /** A rule's first finding, of any severity. */
  finding(rule: string): Finding | undefined {
    return this.diagnose().findings.find((finding) => finding.rule === rule);
  }

  #names(nodes: Nodes): readonly string[] {
    return nodes === EVERY_NODE ? [...this.nodes.keys()] : asList(nodes);
  }

  #node(name: string): NodeData {
    const node = this.nodes.get(name);
    if (!node) throw new Error(`the scenario has no facts of ${name}, only of ${[...this.nodes.keys()].join(', ')}`);
    return node;
  }

  #chunked(node: string, { facts }: NodeData): Facts<NodeEntries> {
    const named = Object.entries(chunkFacts(facts));
    return Object.fromEntries(
      named.map(([name, fact]) => [name, { ...fact, since: this.#since.get(`${name} ${node}`) }]),
    );
  }

  #setResults(filters: ProbeFilter[], result: 'ok' | 'fail'): this {
    for (const filter of filters) {
      const matching = [...this.nodes.keys()].flatMap((from) =>
        this.entries(from, 'probes').filter((probe) => matches(filter, from, probe)),
      );
      if (matching.length === 0) throw new Error(`no probe matches ${JSON.stringify(filter)}`);
      for (const probe of matching) probe.result = result;
    }
    return this;
  }
}
