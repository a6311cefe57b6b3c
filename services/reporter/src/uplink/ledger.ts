import {
  type Change,
  type Collected,
  chunkFacts,
  type Manifest,
  manifestDigest,
  toManifest,
  type WireChunk,
} from '@podpath/snapshot/wire';

/** Past either bound the oldest changes merge: history gets coarser, and the present state is never lost. */
export const MAX_BACKLOG_CHANGES = 100;
const MAX_BACKLOG_CHARACTERS = 2_000_000;

function hashesIn(...manifests: Manifest[]): Set<string> {
  return new Set(manifests.flatMap((manifest) => Object.values(manifest).filter(Array.isArray).flat()));
}

/** A reporter's facts, and the changes to them that the service has not acknowledged. */
export class Ledger<Entries> {
  readonly #chunks = new Map<string, WireChunk>();
  #acknowledged: Manifest = {};
  #current: Manifest = {};
  #backlog: Change[] = [];
  #sequence = 0;

  /** Records the facts that differ as one change, and says whether there were any. Facts left out stay as they are. */
  record(collected: Collected<Entries>): boolean {
    const differs = ([name, ref]: [string, unknown]): boolean =>
      JSON.stringify(ref) !== JSON.stringify(this.#current[name]);
    const changed = Object.entries(toManifest(chunkFacts(collected), this.#chunks)).filter(differs);
    if (changed.length === 0) return false;
    const facts = Object.fromEntries(changed);
    const full = this.#sequence === 0 || undefined;
    this.#current = { ...this.#current, ...facts };
    this.#backlog.push({ sequence: ++this.#sequence, at: new Date().toISOString(), facts, full });
    while (this.#backlog.length > 1 && this.#isOverfull()) this.#mergeOldest();
    return true;
  }

  get isEmpty(): boolean {
    return this.#sequence === 0;
  }

  /** What a report says now. Hand it back to `acknowledge` once the service has it. */
  pending(): { digest: string; changes: Change[] } {
    return { digest: manifestDigest(this.#current), changes: [...this.#backlog] };
  }

  acknowledge(changes: readonly Change[]): void {
    const last = changes.at(-1);
    if (!last) return;
    this.#acknowledged = Object.assign({}, this.#acknowledged, ...changes.map((change) => change.facts));
    this.#backlog = this.#backlog.filter((change) => change.sequence > last.sequence);
    this.#dropUnusedChunks();
  }

  /** The chunks that these changes name and that no acknowledged report did. */
  newChunks(changes: readonly Change[]): WireChunk[] {
    const known = hashesIn(this.#acknowledged);
    return this.chunks([...hashesIn(...changes.map((change) => change.facts))].filter((hash) => !known.has(hash)));
  }

  chunks(hashes: Iterable<string>): WireChunk[] {
    return [...hashes].flatMap((hash) => this.#chunks.get(hash) ?? []);
  }

  /** The service holds another state, so the backlog starts again from a full change, under new numbers. */
  restate(): void {
    const [first = { at: new Date().toISOString(), facts: {} }, ...rest] = this.#backlog;
    const full = { ...first, facts: { ...this.#acknowledged, ...first.facts }, full: true as const };
    this.#backlog = [full, ...rest].map((change) => ({ ...change, sequence: ++this.#sequence }));
  }

  /** Gives up the steps in between, in case one of them is what the service refuses. */
  collapse(): void {
    while (this.#backlog.length > 1) this.#mergeOldest();
  }

  #isOverfull(): boolean {
    if (this.#backlog.length > MAX_BACKLOG_CHANGES) return true;
    const needed = hashesIn(this.#acknowledged, this.#current);
    let superseded = 0;
    for (const [hash, chunk] of this.#chunks) if (!needed.has(hash)) superseded += chunk.json.length;
    return superseded > MAX_BACKLOG_CHARACTERS;
  }

  #mergeOldest(): void {
    const [older, newer, ...rest] = this.#backlog;
    if (!older || !newer) return;
    this.#backlog = [{ ...newer, facts: { ...older.facts, ...newer.facts }, full: older.full }, ...rest];
    this.#dropUnusedChunks();
  }

  #dropUnusedChunks(): void {
    const used = hashesIn(this.#acknowledged, ...this.#backlog.map((change) => change.facts));
    for (const hash of this.#chunks.keys()) if (!used.has(hash)) this.#chunks.delete(hash);
  }
}
