import { getHeapStatistics } from 'node:v8';
import { type Lease, StateCache } from '@podpath/store';
import { LRUCache } from 'lru-cache';

/** A node's facts, with what the engine has worked out from them: between the benchmarks' small and large clusters. */
const BYTES_PER_SOURCE = 60_000;

/** Half the heap, which follows a container's limit. */
const MOST_SOURCES = Math.floor(getHeapStatistics().heap_size_limit / 2 / BYTES_PER_SOURCE);

interface Entry {
  cache: StateCache;
  serverStartedAt: string;
}

/** The state of the clusters that this worker evaluated last. The others are loaded afresh. */
export class ClusterCaches {
  readonly #entries: LRUCache<string, Entry>;

  constructor(mostSources = MOST_SOURCES) {
    this.#entries = new LRUCache({
      maxSize: mostSources,
      // A cluster that is larger than the allowance has just fitted, and costs the most to load. It leaves some room.
      sizeCalculation: ({ cache }) => Math.min(cache.sources.size + 1, Math.ceil(mostSources * 0.75)),
    });
  }

  /** After a restore, or a failover that lost commits, revisions are used again for other changes. */
  for({ cluster, revision, serverStartedAt }: Lease): StateCache {
    const known = this.#entries.get(cluster.id);
    const isOfThisPast = known?.serverStartedAt === serverStartedAt && (known.cache.revision ?? 0) <= revision;
    return isOfThisPast ? known.cache : new StateCache();
  }

  keep({ cluster, serverStartedAt }: Lease, cache: StateCache): void {
    this.#entries.set(cluster.id, { cache, serverStartedAt });
  }
}
