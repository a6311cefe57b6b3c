// Each node's latest facts, put together from its letters as the service would from its reports.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { configMapsIn, type Envelope, type KubeApi, type Letter, PLANS, unseal } from '@podpath/reporter';
import { parseChunk, reportSchema } from '@podpath/snapshot/schema';
import { type Chunk, chunkHash, type Manifest, type NodeFacts, type NodeSource } from '@podpath/snapshot/wire';

export interface Sender extends NodeSource {
  planId?: string;
}

const RECONNECT_MS = 500;

export class Inbox {
  readonly senders = new Map<string, Sender>();
  /** Why a node's letter could not be read. Its facts may then be out of date, so they are dropped. */
  readonly flaws = new Map<string, string>();
  readonly #chunks = new Map<string, Chunk<unknown>>();
  readonly #manifests = new Map<string, Manifest>();
  readonly #seen = new Set([PLANS]);

  /** Reads letters until the signal aborts. A new watch starts with all that are there, so none is missed. */
  async follow(api: KubeApi, namespace: string, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const input = await api.open(`${configMapsIn(namespace)}?watch=true`, signal);
        for await (const line of createInterface({ input })) {
          const event = JSON.parse(line) as { type: string; object: Envelope };
          if (event.type === 'ADDED') this.take(event.object);
        }
      } catch {
        // The check's other calls meet the same trouble, and report it.
      }
      await sleep(RECONNECT_MS);
    }
  }

  take(envelope: Envelope): void {
    if (this.#seen.has(envelope.metadata.name)) return;
    this.#seen.add(envelope.metadata.name);
    const letter = unseal(envelope) as Letter | undefined;
    if (!letter || this.flaws.has(letter.node)) return;
    try {
      this.#apply(letter);
    } catch (error) {
      this.flaws.set(letter.node, `its report cannot be read (${(error as Error).message.slice(0, 200)})`);
      this.senders.delete(letter.node);
    }
  }

  #apply({ node, report: unchecked }: Letter): void {
    const report = reportSchema.parse(unchecked);
    for (const chunk of report.chunks ?? []) {
      const hash = chunkHash(chunk);
      if (!this.#chunks.has(hash)) this.#chunks.set(hash, { hash, entries: parseChunk(chunk) });
    }
    if (report.kind !== 'node') return;
    let manifest = this.#manifests.get(node) ?? {};
    for (const { facts, full } of report.changes ?? []) manifest = full ? facts : { ...manifest, ...facts };
    this.#manifests.set(node, manifest);
    const { gauges, planId } = report;
    this.senders.set(node, { facts: this.#factsOf(manifest), gauges, planId, lastSeenAt: Date.now() });
  }

  #factsOf(manifest: Manifest): NodeFacts {
    const chunkOf = (hash: string): Chunk<unknown> => {
      const chunk = this.#chunks.get(hash);
      if (!chunk) throw new Error('a part of it never came');
      return chunk;
    };
    const facts = Object.entries(manifest).map(([name, ref]) => [
      name,
      Array.isArray(ref) ? { chunks: ref.map(chunkOf) } : ref,
    ]);
    return Object.fromEntries(facts);
  }
}
