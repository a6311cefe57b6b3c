// The body of POST /v1/reports and its reply. Installed reporters speak this for ever, so it only grows:
// the service ignores fields that it does not know, and stores facts that it does not know.
import type { Gauges } from './node-facts.ts';
import type { ProbePlan } from './plan.ts';
import type { RecentSamples, Rollup } from './probes.ts';

export const WIRE_VERSION = 1;

/** The hashes of a fact's chunks, or why it was not collected. An empty list means that there are no entries. */
export type FactRef = string[] | { notCollected: string };

/** Facts by name. */
export type Manifest = Record<string, FactRef>;

export const MANIFEST_FACT = 'manifest';

/** `json` is a list of the fact's entries. The service hashes exactly this text. */
export interface WireChunk {
  fact: string;
  json: string;
}

export interface Change {
  /** Counts the changes of one process, so that a repeat is recognised. */
  sequence: number;
  /** By the reporter's clock. */
  at: string;
  /** Only the facts that changed, unless `full`. */
  facts: Manifest;
  /** `facts` is the whole state: any fact that it does not name is gone. */
  full?: true;
}

interface Envelope {
  version: typeof WIRE_VERSION;
  /** Chunks that the service may not have yet. */
  chunks?: WireChunk[];
}

interface LiveEnvelope extends Envelope {
  reporterVersion: string;
  /** Random, and new at each start. */
  processId: string;
  /** Counts the reports of one process. */
  sequence: number;
  /** By the reporter's clock, fresh for each attempt; it tells the service how far that clock is off. */
  sentAt: string;
  /** `manifestDigest` of the whole state after `changes`. If the service holds another, it asks for a full change. */
  digest: string;
  /** Oldest first. A quiet report has none. */
  changes?: Change[];
  /** The UID of the `kube-system` namespace, which binds a token to one cluster. */
  clusterUid?: string;
}

export interface NodeReport extends LiveEnvelope {
  kind: 'node';
  node: string;
  /** The plan that the node is following. */
  planId?: string;
  gauges?: Gauges;
  /** Of the last minute or so. */
  samples?: RecentSamples;
  /** Hours that have ended and are not yet acknowledged. */
  rollups?: Rollup[];
}

export interface ClusterReport extends LiveEnvelope {
  kind: 'cluster';
}

/** The whole cluster at one moment. It replaces every source. */
export interface CaptureReport extends Envelope {
  kind: 'capture';
  /** Defaults to the time of arrival. */
  at?: string;
  clusterUid?: string;
  cluster: Manifest;
  /** Each has `facts`, or else `manifest`: the hash of a chunk of `MANIFEST_FACT`, whose one entry is its `facts`. */
  nodes: { name: string; facts?: Manifest; manifest?: string; gauges?: Gauges }[];
}

/** Chunks sent ahead of a report that would be too large with them. */
export interface ChunksReport extends Envelope {
  kind: 'chunks';
}

export type Report = NodeReport | ClusterReport | CaptureReport | ChunksReport;

export interface ReportReply {
  /** The longest that the reporter may stay quiet. */
  nextReportSeconds: number;
  /** Only when it differs from the report's `planId`. */
  plan?: ProbePlan;
  /** The service is overloaded, and waits for no report of this cluster. A node need not report briskly for a known failure. */
  unhurried?: true;
}

/** The 409 replies that a reporter acts on. Each leaves the stored facts as they were. */
export type ReportConflict =
  { code: 'chunks-missing'; missing: string[] } | { code: 'state-unknown' } | { code: 'cluster-mismatch' };
