import { defined } from '../parse/json.ts';
import {
  AS_CAPTURED,
  type CaptureReport,
  type Chunk,
  type ChunksReport,
  type ClusterState,
  type Collected,
  chunkFacts,
  type Fact,
  type Facts,
  isCollected,
  type NodeSource,
  toManifest,
  WIRE_VERSION,
  type WireChunk,
} from '../wire/index.ts';
import type { Capture } from './read.ts';

/** Fits through the usual proxies and through Lambda, with room to spare. */
const REPORT_BYTES = 2_000_000;

/** Equal chunks become one object, as they are in the service, so that the engine works on each only once. */
function sharedFacts<Entries>(collected: Collected<Entries>, seen: Map<string, Chunk<unknown>>): Facts<Entries> {
  const share = (chunk: Chunk<unknown>): Chunk<unknown> => {
    if (!seen.has(chunk.hash)) seen.set(chunk.hash, chunk);
    return seen.get(chunk.hash) ?? chunk;
  };
  const facts = Object.entries(chunkFacts(collected)) as [string, Fact<unknown>][];
  const shared = facts.map(([name, fact]) => [name, isCollected(fact) ? { chunks: fact.chunks.map(share) } : fact]);
  return Object.fromEntries(shared);
}

export function stateOfCapture(capture: Capture, at: number): ClusterState {
  const seen = new Map<string, Chunk<unknown>>();
  const nodes = new Map<string, NodeSource>();
  for (const [name, { facts, gauges }] of capture.nodes) {
    nodes.set(name, defined({ facts: sharedFacts(facts, seen), lastSeenAt: at, gauges }));
  }
  const hasCluster = Object.keys(capture.cluster).length > 0;
  const cluster = hasCluster ? { facts: sharedFacts(capture.cluster, seen), lastSeenAt: at } : undefined;
  return defined({ at, ...AS_CAPTURED, partial: capture.partial, cluster, nodes });
}

function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The reports to send, in order: any chunks that do not fit, then the capture itself. */
export function captureToReports(capture: Capture, at?: Date | number | string): (ChunksReport | CaptureReport)[] {
  const chunks = new Map<string, WireChunk>();
  const { info } = capture.cluster;
  const report = defined<CaptureReport>({
    version: WIRE_VERSION,
    kind: 'capture',
    at: at === undefined ? undefined : new Date(at).toISOString(),
    clusterUid: (Array.isArray(info) && info[0]?.uid) || undefined,
    cluster: toManifest(chunkFacts(capture.cluster), chunks),
    nodes: [...capture.nodes].map(([name, { facts, gauges }]) =>
      defined({ name, facts: toManifest(chunkFacts(facts), chunks), gauges }),
    ),
  });

  let batch: WireChunk[] = [];
  const reports: (ChunksReport | CaptureReport)[] = [Object.assign(report, { chunks: batch })];
  let bytes = jsonBytes(report);
  for (const chunk of chunks.values()) {
    const size = jsonBytes(chunk) + ','.length;
    if (bytes + size > REPORT_BYTES) {
      batch = [];
      reports.unshift({ version: WIRE_VERSION, kind: 'chunks', chunks: batch });
      bytes = jsonBytes(reports[0]);
    }
    batch.push(chunk);
    bytes += size;
  }
  return reports;
}
