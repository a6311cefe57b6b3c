import { type IpFamily, PROBE_KINDS, type ProbeKind, type ProbeResult, type Provenance } from '@podpath/snapshot/wire';
import type { Path } from '../finding.ts';
import { acrossNodes, type Nodes } from './across-nodes.ts';
import { changedAt } from './entries.ts';
import { familyOf } from './ip.ts';
import { distinct, groupBy } from './lists.ts';
import { memoizeLocally } from './memo.ts';
import type { NodeView } from './node.ts';
import { noted } from './notes.ts';
import { hurtsTraffic, meaningOf } from './probe-kinds.ts';
import { WAITS } from './waits.ts';

export interface Probe extends Path {
  address?: string;
  ok: boolean;
  /** It has not passed since its node booted. Captures cannot tell, and leave this out. */
  neverPassed?: true;
}

export interface ProbeOptions {
  provenance: Provenance;
  /** A failure within its grace period. It reads as not measured. */
  isHeld?: (probe: Probe) => boolean;
  /** Since when a tunnel frame has been sent without arriving, if an earlier evaluation noted that. */
  sentSince?: (path: Path) => number | undefined;
  /** What `everPassed` gave at the last evaluation. A node forgets at each boot which probes have passed. */
  passedBefore?: readonly string[];
  /** Whether a path's samples still hold the probes that were lost in a reboot or a break. */
  isAftermath?: (path: { from: string; to?: string }) => boolean;
}

/** `telling`: it only tells causes apart. The others are the lists of `Probes`. */
type Standing = 'fault' | 'filtered' | 'unplaced' | 'telling';

const NONE: readonly ProbeResult[] = [];

const notPassing = noted((node: NodeView) => {
  const results = node.entries('probes')?.filter(({ result }) => result !== 'ok');
  return results?.length ? results : NONE;
});

const peersOf = (node: NodeView): string[] => distinct(node.entries('probes')?.map(({ to }) => to) ?? []);

/** The nodes that probe each node. */
const sendersIn = acrossNodes(peersOf, (nodes) => {
  const senders = new Map<string, string[]>();
  for (const node of nodes) {
    for (const peer of peersOf(node)) {
      const known = senders.get(peer);
      if (known) known.push(node.name);
      else senders.set(peer, [node.name]);
    }
  }
  return senders;
});

const trafficKey = (kind: ProbeKind, family: IpFamily): string => `${kind} ${family}`;

/** A node's often filtered kinds that pass a test. They are joined with commas, so that equal lists are cheap to merge. */
function trafficWhere(test: (result: ProbeResult) => boolean): (node: NodeView) => string {
  return noted((node: NodeView) => {
    const results = node.entries('probes')?.filter((result) => meaningOf(result).isOftenFiltered && test(result)) ?? [];
    // Within one node, traffic meets no filter of the network, so a probe that passes there does not count.
    const crossing = results.filter(({ kind, to }) => to !== node.name || meaningOf({ kind }).target !== 'pod');
    return distinct(crossing.map(({ kind, address }) => trafficKey(kind, address?.includes(':') ? 6 : 4))).join();
  });
}

const passingNow = trafficWhere(({ result }) => result === 'ok');
const passedSinceBoot = trafficWhere(({ result, neverPassed }) => result === 'ok' || !neverPassed);

export function pathKey({ kind, from, to, family }: Path): string {
  return `${kind}\0${from}\0${to ?? ''}\0${family}`;
}

/** The cluster's probe results. Passing ones are read on demand, so a healthy cluster costs nearly nothing. */
export class Probes {
  /** Every failure, `host` and `tunnel` included. */
  readonly failing: readonly Probe[];
  /** The failures that need a cause. The others count only where the collected state explains them. */
  readonly faults: readonly Probe[];
  /** Failures of a kind that is often filtered on purpose, that fails everywhere and has never passed. */
  readonly filtered: readonly Probe[];
  /** Failures of a host that may run Windows, where they are normal. They raise no alarm, and forbid `healthy`. */
  readonly unplaced: readonly Probe[];

  readonly #cluster: Nodes;
  readonly #options: ProbeOptions;
  readonly #failingFrom: Map<string, Probe[]>;
  readonly #failingTo: Map<string | undefined, Probe[]>;
  /** The nodes that have a result other than a pass. */
  readonly #troubled: readonly NodeView[];
  readonly #passingTo = new Map<string, Probe[]>();
  #everPassed: ReadonlySet<string> | undefined;
  readonly #allFrom = memoizeLocally((node: NodeView) => this.#read(node));

  constructor(cluster: Nodes, options: ProbeOptions) {
    this.#cluster = cluster;
    this.#options = options;
    this.#troubled = cluster.nodes.filter((node) => notPassing(node) !== NONE);
    this.failing = this.#troubled.flatMap((node) => this.#failuresOf(node));
    this.#failingFrom = groupBy(this.failing, (probe) => probe.from);
    this.#failingTo = groupBy(this.failing, (probe) => probe.to);
    const byStanding = groupBy(this.failing, (probe) => this.#standingOf(probe));
    this.faults = byStanding.get('fault') ?? [];
    this.filtered = byStanding.get('filtered') ?? [];
    this.unplaced = byStanding.get('unplaced') ?? [];
  }

  /** The tunnel frames that were sent, and whose receivers have yet to say whether they arrived. */
  get inFlight(): Probe[] {
    return this.#troubled.flatMap((node) =>
      notPassing(node)
        .filter((result) => this.#outcome(node, result) === undefined)
        .map((result) => toProbe(node, result, false)),
    );
  }

  /** Those of the often filtered kinds that have passed somewhere, each with its IP family. */
  get everPassed(): ReadonlySet<string> {
    this.#everPassed ??= this.#findEverPassed();
    return this.#everPassed;
  }

  isAftermath(path: { from: string; to?: string }): boolean {
    return this.#options.isAftermath?.(path) ?? false;
  }

  /** Passing and failing. */
  from(name: string): readonly Probe[] {
    const node = this.#cluster.node(name);
    return node ? this.#allFrom(node) : [];
  }

  between(from: string, to: string): Probe[] {
    return this.from(from).filter((probe) => probe.to === to);
  }

  failingFrom(name: string): readonly Probe[] {
    return this.#failingFrom.get(name) ?? [];
  }

  failingTo(name: string): readonly Probe[] {
    return this.#failingTo.get(name) ?? [];
  }

  /** The first call visits every node, so keep it off the path of a healthy cluster. */
  passingTo(name: string): readonly Probe[] {
    const isPassing = ({ ok, to }: Probe): boolean => ok && to === name;
    const senders = sendersIn(this.#cluster).get(name) ?? [];
    const passing = this.#passingTo.get(name) ?? senders.flatMap((sender) => this.from(sender).filter(isPassing));
    this.#passingTo.set(name, passing);
    return passing;
  }

  /** True if every matching probe passes, false if any fails, undefined if none was measured. */
  passes(query: {
    kind: ProbeKind;
    from: string;
    to?: string;
    family?: IpFamily;
    address?: string;
  }): boolean | undefined {
    const matching = this.from(query.from).filter(
      (probe) =>
        probe.kind === query.kind &&
        (query.to === undefined || probe.to === query.to) &&
        (query.family === undefined || probe.family === query.family) &&
        (query.address === undefined || probe.address === query.address),
    );
    return matching.length === 0 ? undefined : matching.every((probe) => probe.ok);
  }

  #read(node: NodeView): Probe[] {
    const passing = (node.entries('probes') ?? [])
      .filter((result) => this.#outcome(node, result) === true)
      .map((result) => toProbe(node, result, true));
    return [...this.failingFrom(node.name), ...passing];
  }

  #failuresOf(node: NodeView): Probe[] {
    return notPassing(node)
      .filter((result) => PROBE_KINDS.includes(result.kind))
      .filter((result) => this.#outcome(node, result) === false && this.#hasCurrentTarget(result))
      .map((result) => toProbe(node, result, false))
      .filter((probe) => !this.#options.isHeld?.(probe));
  }

  #outcome(node: NodeView, result: ProbeResult): boolean | undefined {
    if (result.result !== 'sent') return result.result === 'ok';
    const peer = this.#cluster.node(result.to ?? '');
    const heard = peer?.entries('heard');
    if (!peer?.source || !heard) return undefined;
    const arrived = heard.some(
      ({ kind, from, address }) => kind === result.kind && from === node.name && address === result.address,
    );
    if (arrived) return true;
    const sentAt = this.#options.sentSince?.(toProbe(node, result, false)) ?? changedAt(node.facts.probes);
    return this.#options.provenance.timeless || peer.source.lastSeenAt > sentAt + WAITS.hearing ? false : undefined;
  }

  /** A plan can be a report behind: its peer may have been deleted, or have a new probe pod. */
  #hasCurrentTarget({ kind, to, address }: ProbeResult): boolean {
    if (to === undefined) return true;
    const peer = this.#cluster.node(to);
    if (!peer) return false;
    const agent = peer.entries('probe')?.[0];
    if (!agent || !address || meaningOf({ kind }).target !== 'pod') return true;
    const isOwnGateway = peer.entries('probes')?.some((own) => own.to === to && own.address === address);
    return agent.running && (agent.podAddresses.includes(address) || isOwnGateway === true);
  }

  #standingOf(probe: Probe): Standing {
    const { kind, from, to, address } = probe;
    if (!hurtsTraffic(probe)) return 'telling';
    const sender = this.#cluster.node(from);
    if ((kind === 'host-service' || kind === 'host-pod') && !sender?.isKnownLinux) {
      // A documented limit of Windows: its host reaches neither services nor, under VXLAN, remote pods.
      return sender?.os === 'windows' ? 'telling' : 'unplaced';
    }
    // An address that is out of reach altogether, such as a private one at another site, says nothing of its ports.
    if (kind === 'nodeport' && to && this.passes({ kind: 'host', from, to, address }) === false) return 'telling';
    return this.#mayBeFiltered(probe) ? 'filtered' : 'fault';
  }

  #mayBeFiltered(probe: Probe): boolean {
    const { from, to, family } = probe;
    // The large probe is a datagram, so it is filtered wherever UDP is.
    const isUdp = probe.kind === 'pod-large' && this.passes({ kind: 'pod-udp', from, to, family }) === false;
    const kind = isUdp ? 'pod-udp' : probe.kind;
    const { isOftenFiltered, target } = meaningOf({ kind });
    // Between pods, only a TCP probe that passes beside it suggests a filter.
    if (!isOftenFiltered || (target === 'pod' && !this.passes({ kind: 'pod', from, to, family }))) return false;
    return !this.everPassed.has(trafficKey(kind, family));
  }

  #findEverPassed(): Set<string> {
    const { provenance, passedBefore = [] } = this.#options;
    const hasPast = !provenance.timeless && !provenance.probedByHand;
    const ofNodes = distinct(this.#cluster.nodes.map(hasPast ? passedSinceBoot : passingNow));
    return new Set([...(hasPast ? passedBefore : []), ...ofNodes.flatMap((keys) => (keys ? keys.split(',') : []))]);
  }
}

function toProbe(node: NodeView, { kind, to, address, neverPassed }: ProbeResult, ok: boolean): Probe {
  return { kind, from: node.name, to, address, family: address ? familyOf(address) : 4, ok, neverPassed };
}
