// A late change corrects the past, and nothing after the next moment whose whole state is known.
import type { Manifest } from '@podpath/snapshot/wire';
import { and, asc, desc, eq, gt, lte, type SQL } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { factHistory, sourceHistory } from '../schema/index.ts';
import { manifestsAt, nextWholeMoment, writeFacts, writeMoments } from '../state/history.ts';
import { type FactChanges, refIn } from '../state/manifests.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { reclaimChunks } from './chunks.ts';

/** A change with its time by the service's clock. */
export interface TimedChange {
  sequence: number;
  at: number;
  facts: Manifest;
  full?: true;
}

interface Origin {
  source: string;
  processId: string;
}

function ofProcess(cluster: Cluster, { source, processId }: Origin) {
  const table = sourceHistory;
  return and(eq(table.clusterId, cluster.id), eq(table.processId, processId), eq(table.source, source));
}

export async function hasReportedBefore(tx: OrgContext, cluster: Cluster, origin: Origin): Promise<boolean> {
  const rows = await tx.db
    .select({ at: sourceHistory.at })
    .from(sourceHistory)
    .where(ofProcess(cluster, origin))
    .limit(1);
  return rows.length > 0;
}

/** Its own time, kept between its neighbours by sequence, whatever the clock did. Undefined for a repeat. */
async function placeInSequence(
  tx: OrgContext,
  cluster: Cluster,
  origin: Origin,
  change: TimedChange,
): Promise<number | undefined> {
  const { sequence, at } = sourceHistory;
  const neighbour = (side: typeof gt, order: SQL) =>
    tx.db
      .select({ sequence, at })
      .from(sourceHistory)
      .where(and(ofProcess(cluster, origin), side(sequence, change.sequence)))
      .orderBy(order)
      .limit(1);
  const [before] = await neighbour(lte, desc(sequence));
  if (before?.sequence === change.sequence) return undefined;
  const [after] = await neighbour(gt, asc(sequence));
  return Math.min(Math.max(change.at, (before?.at ?? 0) + 1), (after?.at ?? Number.POSITIVE_INFINITY) - 1);
}

/** A full change also removes every fact that it does not name. */
async function factsSetBy(tx: OrgContext, cluster: Cluster, source: string, change: TimedChange): Promise<FactChanges> {
  if (!change.full) return new Map(Object.entries(change.facts));
  const everKnown = await tx.db
    .selectDistinct({ fact: factHistory.fact })
    .from(factHistory)
    .where(and(eq(factHistory.clusterId, cluster.id), eq(factHistory.source, source)));
  const facts = [...everKnown.map(({ fact }) => fact), ...Object.keys(change.facts)];
  return new Map(facts.map((fact) => [fact, refIn(change.facts, fact)]));
}

/** Returns whether it was news. */
export async function storeLateChange(
  tx: OrgContext,
  cluster: Cluster,
  origin: Origin,
  change: TimedChange,
): Promise<boolean> {
  const { source, processId } = origin;
  const at = await placeInSequence(tx, cluster, origin, change);
  if (at === undefined) return false;
  const until = await nextWholeMoment(tx, cluster, at, source);
  if (until === undefined) return false;

  const changes = await factsSetBy(tx, cluster, source, change);
  const later = (await manifestsAt(tx, cluster, [source], until)).get(source)?.manifest ?? {};
  const restored: FactChanges = new Map([...changes.keys()].map((fact) => [fact, refIn(later, fact)]));
  await reclaimChunks(tx, cluster, [restored]);
  await writeFacts(tx, cluster, [
    { source, at, changes },
    { source, at: until, changes: restored },
  ]);
  const { sequence, full = false } = change;
  await writeMoments(tx, cluster, [
    { source, at, presence: 'reporting', processId, sequence, whole: full, arrivedAt: tx.now() },
  ]);
  return true;
}
