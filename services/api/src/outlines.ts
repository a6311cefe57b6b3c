import type { ClusterState } from '@podpath/snapshot/wire';
import { type Cluster, checkKept, loadState, type OrgContext, StateCache } from '@podpath/store';
import { LRUCache } from 'lru-cache';

/** What the list of nodes and the matrix are made from. The peer tables and firewalls stay in the database. */
const OUTLINE_FACTS = ['info', 'nodes', 'host', 'probe', 'probes', 'heard', 'counts', 'survey', 'hnsNetworks'];

const MOST_CACHED_SOURCES = 6000;

/** Loads clusters in outline. A page that polls costs only what has changed. */
export class Outlines {
  readonly #caches = new LRUCache<string, StateCache>({ maxSize: MOST_CACHED_SOURCES });

  async load(ctx: OrgContext, cluster: Cluster, at?: number): Promise<ClusterState> {
    if (at !== undefined) {
      await checkKept(ctx, cluster, at);
      return loadState(ctx, cluster, at, { cache: new StateCache(OUTLINE_FACTS) });
    }
    const cache = this.#caches.get(cluster.id) ?? new StateCache(OUTLINE_FACTS);
    const state = await loadState(ctx, cluster, undefined, { cache });
    this.#caches.delete(cluster.id);
    this.#caches.set(cluster.id, cache, { size: cache.sources.size + 1 });
    return state;
  }
}
