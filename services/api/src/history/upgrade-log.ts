import { type Epoch, type Fault, type JudgedUpgrade, judgeUpgrades } from '@podpath/engine';
import { allEpochs, type ClusterIdentity, evaluationProgress, type OrgContext, storedFaults } from '@podpath/store';
import { LRUCache } from 'lru-cache';

const MOST_CACHED_EPOCHS = 200_000;

/** Retention removes epochs without a new version. */
const LONGEST_CACHED_MS = 3_600_000;

export interface UpgradeHistory {
  epochs: Epoch[];
  faults: Fault[];
  /** Newest first. */
  upgrades: JudgedUpgrade[];
}

/** Upgrades are never stored: they are judged afresh from the epochs, which a gate that polls reads only once. */
export class UpgradeLog {
  readonly #cache = new LRUCache<string, { version: number; epochs: Epoch[] }>({
    maxSize: MOST_CACHED_EPOCHS,
    ttl: LONGEST_CACHED_MS,
  });

  load(ctx: OrgContext, cluster: ClusterIdentity): Promise<UpgradeHistory> {
    return ctx.db.transaction(
      async (db) => {
        const tx = { ...ctx, db };
        const { epochsVersion: version } = await evaluationProgress(tx, cluster);
        const known = this.#cache.get(cluster.id);
        const epochs = known?.version === version ? known.epochs : await allEpochs(tx, cluster);
        if (epochs !== known?.epochs) this.#cache.set(cluster.id, { version, epochs }, { size: epochs.length + 1 });
        const faults = await storedFaults(tx, cluster);
        return { epochs, faults, upgrades: judgeUpgrades(epochs, faults, ctx.now()) };
      },
      { isolationLevel: 'repeatable read', accessMode: 'read only' },
    );
  }
}
