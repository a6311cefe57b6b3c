import { randomUUID } from 'node:crypto';
import {
  type Change,
  chunkFacts,
  type Manifest,
  manifestDigest,
  toManifest,
  WIRE_VERSION,
  type WireChunk,
} from '@podpath/snapshot/wire';

type Entries = Record<string, unknown[] | { notCollected: string }>;

/** Writes the reports of one reporter process: a node's, or without a name, the cluster's. */
export class TestReporter {
  readonly processId = randomUUID();
  readonly #node: string | undefined;
  readonly #now: () => number;
  #manifest: Manifest = {};
  #sequence = 0;

  constructor(node: string | undefined, now: () => number = Date.now) {
    this.#node = node;
    this.#now = now;
  }

  quiet(extra: object = {}) {
    return {
      version: WIRE_VERSION,
      ...(this.#node === undefined ? { kind: 'cluster' } : { kind: 'node', node: this.#node }),
      reporterVersion: 'test',
      processId: this.processId,
      sequence: this.#sequence,
      sentAt: new Date(this.#now()).toISOString(),
      digest: manifestDigest(this.#manifest),
      ...extra,
    };
  }

  /** A report that changes these facts. A process's first change is its whole state. */
  change(entries: Entries, { full = this.#sequence === 0, ...extra }: Record<string, unknown> = {}) {
    const chunks = new Map<string, WireChunk>();
    const facts = toManifest(chunkFacts(entries), chunks);
    this.#manifest = full ? facts : { ...this.#manifest, ...facts };
    const change: Change = { sequence: ++this.#sequence, at: new Date(this.#now()).toISOString(), facts };
    return { ...this.quiet(extra), changes: [full ? { ...change, full: true } : change], chunks: [...chunks.values()] };
  }
}
