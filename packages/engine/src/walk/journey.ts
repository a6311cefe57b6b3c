import type { FdbEntry, NodeEntries, WireguardPeer } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, memoizeLocally, type NodeView } from '../view/index.ts';
import { ConnectionTable } from './conntrack.ts';
import { hostOwner, podOwner } from './owners.ts';
import { headersOf, type Packet, type Tuple } from './packet.ts';
import { type Question, Readings } from './readings.ts';
import type { Direction, DropCause, Encapsulation, Flow, Hop, Origin, RouteChoice, Stage, Walk } from './types.ts';

/** How a pod's packet enters a bridge. */
export interface BridgeEntry {
  /** It is addressed to another port, not to the node. */
  isOnLink: boolean;
  /** The bridge shows its packets to the IP firewall. */
  isFiltered: boolean;
}

/** Where the packet is, and so what happens to it next. */
export type Step =
  | { to: 'leave-pod'; node: NodeView; packet: Packet }
  /** The node itself sends it. An empty source is for the route to fill in. */
  | { to: 'send'; node: NodeView; packet: Packet }
  /** The device is absent where it is not known. */
  | { to: 'receive'; node: NodeView; packet: Packet; device?: string; bridge?: BridgeEntry }
  | { to: 'transmit'; node: NodeView; packet: Packet; via: RouteChoice }
  | { to: 'decapsulate'; node: NodeView; packet: Packet; wrapping: Wrapping }
  /** It enters BPF or Open vSwitch from a pod or a tunnel. */
  | { to: 'datapath'; node: NodeView; packet: Packet; device: string }
  /** The node's tables are not known. */
  | { to: 'guess'; node: NodeView; packet: Packet }
  | { to: 'enter-cluster'; packet: Packet }
  | { to: 'arrive'; place: Origin; packet: Packet };

export type StepTo<Name extends Step['to']> = Extract<Step, { to: Name }>;
/** Undefined when the walk is over: the packet was dropped, or cannot be followed. */
export type Next = Step | undefined;

/** One tunnel around the packet. */
export interface Wrapping {
  kind: Encapsulation;
  sender: NodeView;
  device: string;
  via: RouteChoice;
  inner: Packet;
  /** The node that the far end's address or key belongs to. */
  recipient: NodeView;
  /** The outer packet's destination, as sent. */
  endpoint: string;
  fdbEntry?: FdbEntry;
  mac?: string;
  peer?: WireguardPeer;
}

export interface At {
  node?: NodeView;
  stage: Stage;
  packet: Packet;
  entry?: string;
}

const nodeNamed = (view: ClusterView, name: string | undefined): NodeView | undefined => view.node(name);

/** The state of one walk, and its record. */
export class Journey {
  readonly #view: ClusterView;
  readonly flow: Flow;
  readonly record: Omit<Walk, 'outcome'> = { completed: false, hops: [], crossings: [], notChecked: [] };
  /** Innermost first. */
  readonly wrappings: Wrapping[] = [];
  /** What 1:1 NAT between nodes will turn a reply into, by the reply's tuple. */
  readonly fabricNat = new Map<string, Tuple>();
  readonly connectionsOn = memoizeLocally((_node: NodeView) => new ConnectionTable());
  readonly readings = new Readings();
  direction: Direction = 'request';
  /** The request's source address. Empty until a host's route has chosen it. */
  sender: string;
  lastRoute: { node: NodeView; via: RouteChoice } | undefined;
  /** The last bridge that passed the packet without showing it to the firewall. */
  unfilteredBridge: { node: NodeView; bridge: string; sysctl: string } | undefined;

  constructor(view: ClusterView, flow: Flow) {
    this.#view = view;
    this.flow = flow;
    this.sender = flow.from.address ?? '';
  }

  /** The only way to the cluster, so that whatever the walk reads is recorded. */
  ask<Args extends unknown[], Answer>(question: Question<Args, Answer>, ...args: Args): Answer {
    return this.readings.ask(this.#view, question, args);
  }

  node(name: string | undefined): NodeView | undefined {
    return this.ask(nodeNamed, name);
  }

  get isDoubtful(): boolean {
    return this.record.hops.some(({ verdict }) => verdict === 'unknown');
  }

  pass(at: At, text: string): void {
    this.#addHop(at, 'passed', text);
  }

  unknown(at: At, text: string, ...missing: (keyof NodeEntries | undefined)[]): undefined {
    const node = at.node?.name;
    const { hops, notChecked } = this.record;
    for (const fact of distinct(missing)) {
      if (node !== undefined && !notChecked.some((gap) => gap.node === node && gap.fact === fact))
        notChecked.push({ node, fact });
    }
    const isRepeat = (hop: Hop): boolean => hop.node === node && hop.direction === this.direction && hop.text === text;
    if (!hops.some(isRepeat)) this.#addHop(at, 'unknown', text);
  }

  drop(at: At & { node: NodeView }, cause: DropCause, text: string): undefined {
    const afterUnknown = this.isDoubtful;
    const { direction, packet, tunnel } = this.#addHop(at, 'dropped', text);
    const via = this.lastRoute?.node === at.node ? this.lastRoute.via : undefined;
    this.record.drop = { ...cause, node: at.node.name, direction, packet, tunnel, via, afterUnknown, text };
  }

  /** The node of the pod that has this address. */
  podOwner(address: string): NodeView | undefined {
    const end = [this.flow.from, this.flow.to].find((end) => end.kind === 'pod' && end.address === address);
    return end?.kind === 'pod' ? this.node(end.node) : this.ask(podOwner, address);
  }

  hostOwner(address: string): NodeView | undefined {
    const { from, to } = this.flow;
    const ends = this.direction === 'request' ? [to, from] : [from, to];
    const likely = distinct(ends.map((end) => ('node' in end ? this.node(end.node) : undefined)));
    return this.ask(hostOwner, address, ...likely);
  }

  ownerOf(address: string): NodeView | undefined {
    return this.podOwner(address) ?? this.hostOwner(address);
  }

  #addHop({ node, stage, packet, entry }: At, verdict: Hop['verdict'], text: string): Hop {
    const tunnel = this.wrappings.at(-1)?.kind;
    const hop = {
      node: node?.name,
      direction: this.direction,
      stage,
      verdict,
      text,
      entry,
      packet: headersOf(packet),
      tunnel,
    };
    this.record.hops.push(hop);
    return hop;
  }
}
