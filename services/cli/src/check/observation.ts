// The check itself, once its pods exist: wait for the reporters, plan their probes, and wait until the results hold still.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Doubt, planFor, rosterOf } from '@podpath/engine';
import { collectCluster, configMapsIn, type KubeApi, PLANS, type Plans, seal } from '@podpath/reporter';
import {
  type ClusterEntries,
  type ClusterState,
  type Collected,
  chunkFacts,
  entriesOf,
  type KubeNode,
  type ProbePlan,
} from '@podpath/snapshot/wire';
import { Inbox, type Sender } from './inbox.ts';
import { NAME_LABEL, PROBE_POD } from './objects.ts';
import { type NodePods, podsByNode } from './pods.ts';

const TICK_MS = 500;
/** For the first pod, which may have to pull its image. */
const START_MS = 120_000;
/** For the rest, counted from the last that came. It covers a reporter that tries several addresses of the API. */
const STRAGGLERS_MS = 25_000;
/** Results count once they have not changed for this long: several rounds, so that a slow kube-proxy has caught up. */
const QUIET_MS = { passing: 4000, failing: 9000 };
const PROBING_MS = 40_000;

const CHARTS_PROBE = 'podpath-probe';

export interface Observed {
  state: ClusterState;
  doubts: Doubt[];
}

export interface ObservationOptions {
  api: KubeApi;
  namespace: string;
  nodes: readonly KubeNode[];
  /** Why the API server refused a node's pods. */
  refusals: ReadonlyMap<string, string>;
  signal: AbortSignal;
  onProgress(text: string): void;
}

/** The engine knows the probe pods and their Service by the chart's label, which here the check's own must have. */
function asIfInstalled(cluster: Collected<ClusterEntries>, namespace: string): Collected<ClusterEntries> {
  const relabel = <Entry extends { namespace: string; labels?: Record<string, string> }>(entry: Entry): Entry[] => {
    const name = entry.labels?.[NAME_LABEL];
    if (name !== CHARTS_PROBE && name !== PROBE_POD) return [entry];
    const label = entry.namespace === namespace ? CHARTS_PROBE : `other-${name}`;
    return [{ ...entry, labels: { ...entry.labels, [NAME_LABEL]: label } }];
  };
  const facts = (['services', 'pods', 'workloads'] as const).flatMap((fact) => {
    const entries: unknown = cluster[fact];
    return Array.isArray(entries) ? [[fact, entries.flatMap(relabel)]] : [];
  });
  return { ...cluster, ...Object.fromEntries(facts) };
}

function hasProbe(sender: Sender | undefined): boolean {
  return entriesOf(sender?.facts.probe)?.[0]?.running === true;
}

/** A plan's id is reported as soon as it arrives, before the first round under it. */
function hasProbed(sender: Sender | undefined, plan: ProbePlan): boolean {
  if (sender?.planId !== plan.id) return false;
  const tried = new Set(entriesOf(sender.facts.probes)?.map(({ kind, to }) => `${kind} ${to}`));
  const expected = plan.peers.filter((peer) => !peer.rotating && peer.podAddresses.length > 0);
  return expected.every(({ node }) => tried.has(`${hasProbe(sender) ? 'pod' : 'host-pod'} ${node}`));
}

export class Observation {
  readonly #options: ObservationOptions;
  readonly #inbox = new Inbox();
  readonly #key = randomBytes(32).toString('base64url');
  readonly #startedAt = Date.now();
  #cluster: ClusterState['cluster'];
  #pods = new Map<string, NodePods>();
  #plans: Plans = {};

  constructor(options: ObservationOptions) {
    this.#options = options;
  }

  /** A responder answers only once it has the key, so every node gets that before any gets a peer. */
  get firstPlans(): Plans {
    const plan: ProbePlan = { id: 'first', key: this.#key, peers: [], dnsEndpoints: [] };
    return Object.fromEntries(this.#options.nodes.map(({ name }) => [name, plan]));
  }

  async run(): Promise<Observed> {
    const { api, namespace, signal } = this.#options;
    const done = new AbortController();
    const following = this.#inbox.follow(api, namespace, AbortSignal.any([signal, done.signal]));
    try {
      await this.#waitForReporters();
      await this.#readCluster();
      const hasSettled = await this.#probe();
      await this.#readCluster();
      this.#pods = await podsByNode(api, namespace, signal);
      return { state: this.#state(), doubts: this.#doubts(hasSettled) };
    } finally {
      done.abort();
      await following;
    }
  }

  #state(): ClusterState {
    return { at: Date.now(), timeless: true, cluster: this.#cluster, nodes: new Map(this.#inbox.senders) };
  }

  async #readCluster(): Promise<void> {
    const { api, namespace, signal } = this.#options;
    const facts = asIfInstalled(await collectCluster(api), namespace);
    signal.throwIfAborted();
    this.#cluster = { facts: chunkFacts(facts), lastSeenAt: Date.now() };
  }

  async #waitForReporters(): Promise<void> {
    const { api, namespace, nodes, refusals, signal, onProgress } = this.#options;
    let [arrived, deadline] = [0, Date.now() + START_MS];
    while (Date.now() < deadline) {
      this.#pods = await podsByNode(api, namespace, signal);
      const senders = nodes.map(({ name }) => this.#inbox.senders.get(name));
      const isReady = (sender: Sender | undefined): boolean => hasProbe(sender) && sender?.planId !== undefined;
      const isHopeless = ({ name, ready }: KubeNode): boolean => {
        const { reporter, probe } = this.#pods.get(name) ?? {};
        const lacksOnlyProbe = this.#inbox.senders.has(name) && (probe?.hasFailed || refusals.has(name));
        const cannotStart = !reporter || reporter.hasFailed || (ready === false && arrived > 0 && !reporter.isRunning);
        return Boolean(cannotStart || lacksOnlyProbe || this.#inbox.flaws.has(name));
      };
      onProgress(`Waiting for the reporters: ${senders.filter(isReady).length} of ${nodes.length} nodes are ready`);
      if (nodes.every((node, index) => isReady(senders[index]) || isHopeless(node))) return;
      const count = senders.filter(Boolean).length + senders.filter(isReady).length;
      if (count > arrived)
        [arrived, deadline] = [count, Math.min(Date.now() + STRAGGLERS_MS, this.#startedAt + START_MS)];
      await sleep(TICK_MS, undefined, { signal });
    }
  }

  /** Plans change as late nodes come, and in a large cluster as failing peers are added. */
  async #publishPlans(): Promise<void> {
    const { api, namespace, signal } = this.#options;
    const roster = rosterOf(this.#state());
    const planned = roster.members.map(({ peer }) => [peer.node, { ...planFor(roster, peer.node, 0), key: this.#key }]);
    const plans: Plans = Object.fromEntries(planned);
    if (JSON.stringify(plans) === JSON.stringify(this.#plans)) return;
    await api.send('PUT', `${configMapsIn(namespace)}/${PLANS}`, seal(PLANS, { ...this.firstPlans, ...plans }), signal);
    this.#plans = plans;
  }

  #unfinished(): string[] {
    return Object.entries(this.#plans).flatMap(([node, plan]) =>
      hasProbed(this.#inbox.senders.get(node), plan) ? [] : node,
    );
  }

  /** Whether the results came to rest in time. */
  async #probe(): Promise<boolean> {
    const { signal, onProgress } = this.#options;
    const deadline = Date.now() + PROBING_MS;
    let [outcome, since] = ['', Date.now()];
    while (this.#inbox.senders.size > 0) {
      await this.#publishPlans();
      const senders = [...this.#inbox.senders.values()];
      const results = senders.flatMap(({ facts }) => entriesOf(facts.probes) ?? []);
      const failing = results.filter(({ result }) => result === 'fail').length;
      const unfinished = this.#unfinished();
      const current = JSON.stringify([unfinished, results, senders.map(({ facts }) => entriesOf(facts.heard))]);
      if (current !== outcome) [outcome, since] = [current, Date.now()];
      onProgress(`Probing: ${results.filter(({ result }) => result === 'ok').length} paths pass, ${failing} fail`);
      if (unfinished.length === 0 && Date.now() - since >= QUIET_MS[failing > 0 ? 'failing' : 'passing']) break;
      if (Date.now() > deadline) return false;
      await sleep(TICK_MS, undefined, { signal });
    }
    return true;
  }

  /** What kept a node from taking its full part, if anything did. */
  #troubleOf({ name, ready }: KubeNode, unfinished: string[]): Pick<Doubt, 'what' | 'reason'> | undefined {
    const { reporter, probe } = this.#pods.get(name) ?? {};
    const refusal = this.#options.refusals.get(name);
    const sender = this.#inbox.senders.get(name);
    if (!sender) {
      const ofPod = reporter?.isRunning
        ? 'its reporter runs, but did not reach the API server'
        : `its reporter is ${reporter?.text ?? 'gone'}${ready === false ? ', and the node is not Ready' : ''}`;
      return { what: 'nodes not heard from', reason: refusal ?? this.#inbox.flaws.get(name) ?? ofPod };
    }
    if (!hasProbe(sender))
      return { what: 'pod traffic', reason: refusal ?? `the probe pod is ${probe?.text ?? 'gone'}` };
    return unfinished.includes(name) ? { what: 'pod traffic', reason: 'its probes did not finish in time' } : undefined;
  }

  #doubts(hasSettled: boolean): Doubt[] {
    const unfinished = this.#unfinished();
    const byReason = new Map<string, Doubt & { nodes: string[] }>();
    for (const node of this.#options.nodes) {
      const trouble = this.#troubleOf(node, unfinished);
      if (!trouble) continue;
      const collect = 'Mend that and check again, or run `podpath capture DIR` on the node.';
      const doubt = byReason.get(trouble.reason) ?? { ...trouble, nodes: [], collect };
      doubt.nodes.push(node.name);
      byReason.set(trouble.reason, doubt);
    }
    const wavering = {
      what: 'steady results',
      reason: 'probes kept passing and failing in turn',
      collect: 'Check again.',
    };
    return [...byReason.values(), ...(hasSettled || unfinished.length > 0 ? [] : [wavering])];
  }
}
