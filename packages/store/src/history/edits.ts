// Reads what differs between two versions of a fact. Memory follows one edit, however many there are, and what comes
// and goes with pods and services is left in the database.
import { describedEntries } from '@podpath/engine';
import type { Chunk, CollectedFact } from '@podpath/snapshot/wire';
import { LRUCache } from 'lru-cache';
import type { OrgContext } from '../context.ts';
import { describeChunks, readChunkTexts } from '../ingest/chunks.ts';
import { type ListPair, PageReader } from '../state/pages.ts';
import type { Cluster } from '../tenancy/clusters.ts';

/** Of JSON that the timeline has words for, on both sides of one edit. */
export const MOST_BYTES_OF_AN_EDIT = 16_000_000;
const REMEMBERED_BYTES = 8_000_000;
const BYTES_OF_A_REMEMBERED_CHUNK = 100;
/** Small edits are read together, up to this. */
const BYTES_READ_AHEAD = 1_000_000;

/** Only the chunks that differ are there, and only those of their entries that the timeline has words for. */
export interface Sides {
  before: CollectedFact<unknown>;
  after: CollectedFact<unknown>;
  /** It is over `MOST_BYTES_OF_AN_EDIT`, so both sides are empty. */
  isTooLarge?: true;
}

interface Unread {
  hash: string;
  fact: string;
  bytes: number;
}

interface Read extends Chunk<unknown> {
  bytes: number;
}

const NO_ENTRIES = { entries: [], bytes: 0 };
const hashesOf = ({ before, after }: ListPair): string[] => [...before, ...after];

export class EditReader {
  bytesRead = 0;

  readonly #ctx: OrgContext;
  readonly #cluster: Cluster;
  readonly #pages: PageReader;
  /** Nodes make the same change, and one edit's new chunks are the next one's old ones. */
  readonly #remembered = new LRUCache<string, Read>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: ({ bytes }) => bytes + BYTES_OF_A_REMEMBERED_CHUNK,
  });

  constructor(ctx: OrgContext, cluster: Cluster) {
    this.#ctx = ctx;
    this.#cluster = cluster;
    this.#pages = new PageReader(ctx, cluster);
  }

  /** In the order of the rows, each of which has two lists as history stores them. */
  async *read<Row extends ListPair>(rows: readonly Row[]): AsyncGenerator<Omit<Row, keyof ListPair> & Sides> {
    const pairs = await this.#pages.differences(rows);
    const { known, unread } = await this.#sortOut(new Set(pairs.flatMap(hashesOf)));
    for (const [index, pair] of pairs.entries()) {
      const isUnread = (hash: string): boolean => unread.has(hash) && !this.#remembered.has(hash);
      if (hashesOf(pair).some(isUnread)) await this.#readAhead(pairs.slice(index), unread);
      yield { ...(rows[index] as Row), ...(await this.#sidesOf(pair, known, unread)) };
    }
  }

  /** A chunk that is in neither map has nothing to say. */
  async #sortOut(hashes: ReadonlySet<string>): Promise<{ known: Map<string, Read>; unread: Map<string, Unread> }> {
    const [known, unread] = [new Map<string, Read>(), new Map<string, Unread>()];
    const unknown: string[] = [];
    for (const hash of hashes) {
      const read = this.#remembered.get(hash);
      if (!read) unknown.push(hash);
      else if (read.entries.length > 0) known.set(hash, read);
    }
    for (const [hash, { fact, bytes, described }] of await describeChunks(this.#ctx, this.#cluster, unknown)) {
      if (described === false) this.#remembered.set(hash, { hash, ...NO_ENTRIES });
      else unread.set(hash, { hash, fact, bytes });
    }
    return { known, unread };
  }

  async #readAhead(pairs: readonly ListPair[], unread: ReadonlyMap<string, Unread>): Promise<void> {
    const wanted = new Set<Unread>();
    let bytes = 0;
    for (const hash of pairs.flatMap(hashesOf)) {
      const chunk = this.#remembered.has(hash) ? undefined : unread.get(hash);
      if (!chunk || wanted.has(chunk)) continue;
      bytes += chunk.bytes;
      if (bytes > BYTES_READ_AHEAD) break;
      wanted.add(chunk);
    }
    for await (const _remembered of this.#fetch([...wanted]));
  }

  async *#fetch(wanted: readonly Unread[]): AsyncGenerator<Read> {
    for await (const [{ hash, fact }, json] of readChunkTexts(this.#ctx, this.#cluster, wanted)) {
      const all: unknown[] = JSON.parse(json);
      const entries = describedEntries(fact, all);
      const bytes = entries.length === all.length ? json.length : JSON.stringify(entries).length;
      this.bytesRead += json.length;
      this.#remembered.set(hash, { hash, entries, bytes });
      yield { hash, entries, bytes };
    }
  }

  async #sidesOf(
    pair: ListPair,
    known: ReadonlyMap<string, Read>,
    unread: ReadonlyMap<string, Unread>,
  ): Promise<Sides> {
    const found = new Map<string, Read>();
    const wanted: Unread[] = [];
    let bytes = 0;
    const add = (read: Read): void => {
      found.set(read.hash, read);
      bytes += read.bytes;
    };
    for (const hash of hashesOf(pair)) {
      const chunk = unread.get(hash);
      const read = chunk ? this.#remembered.get(hash) : known.get(hash);
      if (read) add(read);
      else if (chunk) wanted.push(chunk);
    }
    for await (const read of this.#fetch(wanted)) {
      add(read);
      if (bytes > MOST_BYTES_OF_AN_EDIT) return { before: { chunks: [] }, after: { chunks: [] }, isTooLarge: true };
    }
    const side = (hashes: string[]): CollectedFact<unknown> => ({
      chunks: hashes.flatMap((hash) => found.get(hash) ?? []),
    });
    return { before: side(pair.before), after: side(pair.after) };
  }
}
