import type { Manifest } from '@podpath/snapshot/wire';
import {
  addStoredBytes,
  BYTES_OF_A_ROW,
  type Cluster,
  type OrgContext,
  Refusal,
  reviewStorage,
  STORAGE_REFUSAL,
} from '@podpath/store';
import { RecentLookups } from '../http/recent.ts';
import type { Services } from '../services.ts';

/** Less than this waits in memory, which spares most reports a query. Retention's next count makes up for a loss. */
const LEAST_WRITTEN_BYTES = 250_000;
const MOST_BYTES_OF_A_LIST = 5000;
const MOST_ORGS = 10_000;

/** A row for each source and for each fact, with its hashes. A long list is stored as pages, and takes less. */
export function bytesOfHistory(changes: readonly Manifest[]): number {
  const bytesOf = (ref: Manifest[string]): number => Math.min(JSON.stringify(ref).length, MOST_BYTES_OF_A_LIST);
  const refs = changes.flatMap((facts) => Object.values(facts));
  return refs.reduce((sum, ref) => sum + BYTES_OF_A_ROW + bytesOf(ref), changes.length * BYTES_OF_A_ROW);
}

/** Counts what reports add to the database, and refuses them once their organisation has had its share. */
export class StorageMeter {
  readonly #gigabytes: number;
  readonly #isFull: RecentLookups<boolean>;
  readonly #unwritten = new Map<string, number>();

  constructor({ settings, now }: Services) {
    this.#gigabytes = settings.orgGigabytes;
    this.#isFull = new RecentLookups(MOST_ORGS, now);
  }

  async check(ctx: OrgContext): Promise<void> {
    const isFull = await this.#isFull.get(ctx.orgId, () => reviewStorage(ctx, this.#gigabytes * 1e9));
    if (isFull) throw new Refusal('storage-full', STORAGE_REFUSAL);
  }

  async add(ctx: OrgContext, cluster: Cluster, bytes: number): Promise<void> {
    const unwritten = (this.#unwritten.get(cluster.id) ?? 0) + bytes;
    if (unwritten < LEAST_WRITTEN_BYTES) {
      this.#unwritten.set(cluster.id, unwritten);
      return;
    }
    this.#unwritten.delete(cluster.id);
    await addStoredBytes(ctx, cluster, unwritten);
  }
}
