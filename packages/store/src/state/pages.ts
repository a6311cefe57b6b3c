// A busy node's rules are a list of 1,100 chunks, of which a change replaces a few. History therefore stores a long list
// as a tree of pages, each named by its content like a chunk. A change then adds only the pages above the chunks that
// it replaced, and nodes share most of those. A page's name stands in a list wherever its items would.
import { type FactRef, shortHash } from '@podpath/snapshot/wire';
import { and, eq, gte } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { OrgContext } from '../context.ts';
import { inBatches, isAnyOf, proposed } from '../database/sql.ts';
import { readChunks, USE_PRECISION_MS } from '../ingest/chunks.ts';
import { chunks } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';

/** Begins a page's name, and stands for its fact. No hash or fact that a reporter sends can begin so. */
export const PAGE_MARK = '*';

/** A shorter list is stored as it is, which spares two queries. */
const LONGEST_PLAIN_LIST = 192;
const LONGEST_TOP = 8;
const LONGEST_PAGE = 64;
const MOST_REMEMBERED_PAGES = 20_000;

const isPage = (item: string): boolean => item.startsWith(PAGE_MARK);

/** One item in eight ends a page. Its content decides, not its place, so an insertion moves no other page's bounds. */
const endsPage = (item: string): boolean => item.charCodeAt(2) % 8 === 0;

/** The text of pages, by name. */
export type Pages = Map<string, string>;

function foldOnce(items: readonly string[], pages: Pages): string[] {
  const folded: string[] = [];
  let page: string[] = [];
  for (const [index, item] of items.entries()) {
    page.push(item);
    const isFull = page.length === LONGEST_PAGE || (page.length > 1 && endsPage(item));
    if (!isFull && index < items.length - 1) continue;
    const json = JSON.stringify(page);
    const name = PAGE_MARK + shortHash(json);
    pages.set(name, json);
    folded.push(name);
    page = [];
  }
  return folded;
}

/** What history stores for a fact. The pages that it names are added to `pages`. */
export function fold(ref: FactRef | null, pages: Pages): FactRef | null {
  if (!Array.isArray(ref) || ref.length <= LONGEST_PLAIN_LIST) return ref;
  let items = ref;
  while (items.length > LONGEST_TOP) items = foldOnce(items, pages);
  return items;
}

/** Also marks them as used, for retention. Rows go in by name, so that nodes storing the same pages cannot deadlock. */
export async function storePages(tx: OrgContext, cluster: Cluster, pages: Pages): Promise<void> {
  for (const names of inBatches([...pages.keys()].sort())) {
    const isFresh = gte(chunks.usedAt, tx.now() - USE_PRECISION_MS);
    const rows = await tx.db
      .select({ hash: chunks.hash })
      .from(chunks)
      .where(and(eq(chunks.clusterId, cluster.id), isAnyOf(chunks.hash, names), isFresh));
    const stored = new Set(rows.map(({ hash }) => hash));
    const values = names
      .filter((name) => !stored.has(name))
      .map((hash) => ({ clusterId: cluster.id, hash, fact: PAGE_MARK, json: pages.get(hash) ?? '', usedAt: tx.now() }));
    if (values.length === 0) continue;
    await tx.db
      .insert(chunks)
      .values(values)
      .onConflictDoUpdate({ target: [chunks.clusterId, chunks.hash], set: { usedAt: proposed(chunks.usedAt) } });
  }
}

function onlyIn(items: readonly string[], others: readonly string[]): string[] {
  const shared = new Set(others);
  return items.filter((item) => !shared.has(item));
}

export interface ListPair {
  before: string[];
  after: string[];
}

/** Turns stored lists back into lists of chunks. Keep one for as long as a question lasts. */
export class PageReader {
  readonly #ctx: OrgContext;
  readonly #cluster: Cluster;
  readonly #known = new LRUCache<string, string[]>({ max: MOST_REMEMBERED_PAGES });

  constructor(ctx: OrgContext, cluster: Cluster) {
    this.#ctx = ctx;
    this.#cluster = cluster;
  }

  async unfold(stored: readonly string[][]): Promise<readonly string[][]> {
    let lists = stored;
    while (lists.some((list) => list.some(isPage))) lists = lists.map(await this.#opener(lists));
    return lists;
  }

  /** The chunks that only one side of each pair has. A page that both sides have is never read. */
  async differences(stored: readonly ListPair[]): Promise<ListPair[]> {
    const narrowed = ({ before, after }: ListPair): ListPair => ({
      before: onlyIn(before, after),
      after: onlyIn(after, before),
    });
    let pairs = stored.map(narrowed);
    for (;;) {
      const lists = pairs.flatMap(({ before, after }) => [before, after]);
      if (!lists.some((list) => list.some(isPage))) return pairs;
      const open = await this.#opener(lists);
      pairs = pairs.map(({ before, after }) => narrowed({ before: open(before), after: open(after) }));
    }
  }

  /** Gives the function that opens one level of these lists. A lost page becomes the name of a lost chunk. */
  async #opener(lists: readonly string[][]): Promise<(list: string[]) => string[]> {
    const pages = new Map<string, string[] | undefined>();
    for (const list of lists) for (const item of list) if (isPage(item)) pages.set(item, this.#known.get(item));
    const unread = [...pages].filter(([, items]) => !items).map(([name]) => name);
    for (const [name, items] of (await readChunks(this.#ctx, this.#cluster, unread)) as Map<string, string[]>) {
      pages.set(name, items);
      this.#known.set(name, items);
    }
    return (list) => {
      const opened: string[] = [];
      for (const item of list) {
        if (isPage(item)) opened.push(...(pages.get(item) ?? [item.slice(PAGE_MARK.length)]));
        else opened.push(item);
      }
      return opened;
    };
  }
}
