// Turns a capture into the reports that push it. Chunks leave as soon as they fill a report, so a capture of any size
// needs the memory of one node and of its lists of hashes.
import { defined } from '../parse/json.ts';
import {
  type CaptureReport,
  type ChunksReport,
  chunkFacts,
  chunkHash,
  type Facts,
  isCollected,
  MANIFEST_FACT,
  type Manifest,
  toWireChunk,
  WIRE_VERSION,
  type WireChunk,
} from '../wire/index.ts';
import type { Capture } from './read.ts';

/** Fits through the usual proxies and through Lambda, with room to spare. */
const REPORT_BYTES = 2_000_000;
const EMPTY_REPORT_BYTES = 100;

/** With more hashes than this, a capture would come near the service's limit of values in one body. */
const MOST_INLINE_HASHES = 150_000;

const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export class CaptureReports {
  readonly #manifests = new Map<string, Manifest>();
  /** Each hash that has been seen, as the one string that all manifests share. */
  readonly #seen = new Map<string, string>();
  readonly #full: ChunksReport[] = [];
  #batch: WireChunk[] = [];
  #batchBytes = EMPTY_REPORT_BYTES;
  #hashes = 0;

  /** Adds some of a node's facts, and returns the reports that are ready to be sent. */
  addNode<Entries>(name: string, facts: Facts<Entries>): ChunksReport[] {
    this.#manifests.set(name, { ...this.#manifests.get(name), ...this.#manifestOf(facts) });
    return this.#full.splice(0);
  }

  /** The last reports, which end with the capture itself. `capture` names every node, with any facts not yet added. */
  finish(capture: Capture, at?: Date | number | string): (ChunksReport | CaptureReport)[] {
    const ready = [...capture.nodes].flatMap(([name, { facts }]) => this.addNode(name, chunkFacts(facts)));
    const { info } = capture.cluster;
    const report = defined<CaptureReport>({
      version: WIRE_VERSION,
      kind: 'capture',
      at: at === undefined ? undefined : new Date(at).toISOString(),
      clusterUid: (Array.isArray(info) && info[0]?.uid) || undefined,
      cluster: this.#manifestOf(chunkFacts(capture.cluster)),
      nodes: [...capture.nodes].map(([name, { gauges }]) => defined({ name, ...this.#factsOfNode(name), gauges })),
    });
    if (this.#batchBytes + jsonBytes(report) > REPORT_BYTES) this.#closeBatch();
    return [...ready, ...this.#full.splice(0), { ...report, chunks: this.#batch }];
  }

  #factsOfNode(name: string): { facts: Manifest } | { manifest: string } {
    const facts = this.#manifests.get(name) ?? {};
    if (this.#hashes <= MOST_INLINE_HASHES) return { facts };
    const chunk = toWireChunk(MANIFEST_FACT, [facts]);
    return { manifest: this.#add(chunkHash(chunk), () => chunk) };
  }

  #manifestOf<Entries>(facts: Facts<Entries>): Manifest {
    const manifest: Manifest = {};
    for (const [name, fact] of Object.entries(facts as Facts<Record<string, unknown>>)) {
      if (!fact) continue;
      if (!isCollected(fact)) manifest[name] = fact;
      else manifest[name] = fact.chunks.map((chunk) => this.#add(chunk.hash, () => toWireChunk(name, chunk.entries)));
      this.#hashes += isCollected(fact) ? fact.chunks.length : 0;
    }
    return manifest;
  }

  #add(hash: string, toChunk: () => WireChunk): string {
    const seen = this.#seen.get(hash);
    if (seen) return seen;
    const chunk = toChunk();
    const bytes = jsonBytes(chunk) + ','.length;
    if (this.#batchBytes + bytes > REPORT_BYTES) this.#closeBatch();
    this.#batch.push(chunk);
    this.#batchBytes += bytes;
    this.#seen.set(hash, hash);
    return hash;
  }

  #closeBatch(): void {
    if (this.#batch.length > 0) this.#full.push({ version: WIRE_VERSION, kind: 'chunks', chunks: this.#batch });
    this.#batch = [];
    this.#batchBytes = EMPTY_REPORT_BYTES;
  }
}

/** The reports to send, in order: any chunks that do not fit, then the capture itself. */
export function captureToReports(capture: Capture, at?: Date | number | string): (ChunksReport | CaptureReport)[] {
  return new CaptureReports().finish(capture, at);
}
