// Facts in memory, as the store and the capture reader hand them to the engine. Times are Unix milliseconds.
import type { ClusterEntries } from './cluster-facts.ts';
import type { Gauges, NodeEntries } from './node-facts.ts';

/** Nodes share chunks, so work on a chunk can be done once and remembered by its hash or its identity. */
export interface Chunk<Entry> {
  readonly hash: string;
  /** A rule set's may be parsed anew when memory is short. Remember anything large by this list, not by the chunk. */
  readonly entries: readonly Entry[];
}

export interface CollectedFact<Entry> {
  readonly chunks: readonly Chunk<Entry>[];
  /** When it last changed, by the service's clock. */
  readonly since?: number;
}

export type Fact<Entry> = CollectedFact<Entry> | { readonly notCollected: string };

/** A fact that is left out was not collected either. */
export type Facts<Entries> = { readonly [Name in keyof Entries]?: Fact<Entries[Name]> };
export type NodeFacts = Facts<NodeEntries>;
export type ClusterFacts = Facts<ClusterEntries>;

/** Facts as parsers produce them, before chunking. */
export type Collected<Entries> = { [Name in keyof Entries]?: Entries[Name][] | { notCollected: string } };

export interface Source<Entries> {
  /** The same object for as long as no fact changes, so that work on it can be remembered. */
  facts: Facts<Entries>;
  lastSeenAt: number;
}

export interface NodeSource extends Source<NodeEntries> {
  gauges?: Gauges;
  /** Where its reports come from, as the service sees it. */
  remoteAddress?: string;
}

/** How a state differs from the reports of a live cluster, for which none of these is set. */
export interface Provenance {
  /** It is one look at the cluster, and no time passes: nothing turns stale, and nothing waits out a grace period. */
  timeless?: boolean;
  /** A person chose what to list, so a listing may lack nodes, pods or settings, or hold more than reporters send. */
  collectedByHand?: boolean;
  /** A person tried whichever probes came to mind, once each: a kind may be missing, and no result has a past. */
  probedByHand?: boolean;
  /** The cluster's facts that are known to list only some objects, as after `grep`. They prove none absent. */
  partial?: readonly string[];
}

export const AS_CAPTURED: Readonly<Provenance> = { timeless: true, collectedByHand: true, probedByHand: true };

/** From which share of packets, in per cent, loss is a warning, and from which it is critical. */
export interface LossLimits {
  warningPercent: number;
  criticalPercent: number;
}

export interface OverLimit {
  of: 'memory' | 'storage';
  /** A sentence that names the limit and its setting. */
  reason: string;
}

export interface ClusterState extends Provenance {
  /** The cluster's own, where it has set any. */
  lossLimits?: Partial<LossLimits>;
  /** The moment being judged. */
  at: number;
  /** Since when the service has been taking reports without a gap. Silence before then does not count. */
  ingestUpSince?: number;
  /** The service could not take the cluster in, so the state has no facts. */
  overLimit?: OverLimit;
  cluster?: Source<ClusterEntries>;
  nodes: ReadonlyMap<string, NodeSource>;
}

export function isCollected<Entry>(fact: Fact<Entry> | undefined): fact is CollectedFact<Entry> {
  return fact !== undefined && 'chunks' in fact;
}

/** All of a fact's entries, or undefined if it was not collected. This copies: mind the peer tables of large clusters. */
export function entriesOf<Entry>(fact: Fact<Entry> | undefined): readonly Entry[] | undefined {
  if (!isCollected(fact)) return undefined;
  return fact.chunks.length === 1 ? fact.chunks[0]?.entries : fact.chunks.flatMap((chunk) => chunk.entries);
}
