import { DESCRIBED_FACTS } from '@podpath/engine';
import type { OrgContext } from '../context.ts';
import { inBatches } from '../database/sql.ts';
import { momentsAt, storedManifestsAt } from '../state/history.ts';
import { refIn } from '../state/manifests.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { EditReader } from './edits.ts';
import type { FactEdit } from './timeline.ts';

/** Small enough that other requests get their turn between batches, even if every chunk of busy nodes differs. */
const SOURCES_PER_BATCH = 25;

/**
 * How each fact differs between two moments: the cluster's first, then each node's by name. Neither state is loaded, so
 * a cluster of any size can be compared. A fact that either moment lacks has not been seen to change.
 */
export async function* editsBetween(
  ctx: OrgContext,
  cluster: Cluster,
  { from, to, sources }: { from: number; to: number; sources?: readonly string[] },
): AsyncGenerator<FactEdit> {
  const present = [...(await momentsAt(ctx, cluster, to)).keys()].filter((name) => sources?.includes(name) ?? true);
  const reader = new EditReader(ctx, cluster);
  for (const batch of inBatches(present.sort(), SOURCES_PER_BATCH)) {
    const earlier = await storedManifestsAt(ctx, cluster, batch, from, DESCRIBED_FACTS);
    const later = await storedManifestsAt(ctx, cluster, batch, to, DESCRIBED_FACTS);
    const rows = batch.flatMap((source) =>
      DESCRIBED_FACTS.flatMap((fact) => {
        const [before, after] = [earlier, later].map((side) => refIn(side.get(source)?.manifest ?? {}, fact));
        const differs = Array.isArray(before) && Array.isArray(after) && before.join() !== after.join();
        return differs ? [{ at: to, source, fact, before, after }] : [];
      }),
    );
    yield* reader.read(rows);
  }
}
