// The present state of a cluster's sources.
import { and, eq } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext } from '../context.ts';
import { raiseRevision } from '../evaluation/revisions.ts';
import { Refusal } from '../refusal.ts';
import { lastSeen, sources } from '../schema/index.ts';
import { writeFacts, writeMoments } from '../state/history.ts';
import { diffManifests } from '../state/manifests.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { type LastSeen, silenceAfterMs, silenceMoment } from './last-seen.ts';
import { lockSource } from './locks.ts';

export interface CurrentSource {
  state: typeof sources.$inferSelect;
  seen: LastSeen;
}

export function isSource(table: typeof sources | typeof lastSeen, cluster: Cluster, source: string) {
  return and(eq(table.clusterId, cluster.id), eq(table.source, source));
}

export async function lockCurrent(
  tx: OrgContext,
  cluster: Cluster,
  source: string,
): Promise<CurrentSource | undefined> {
  await lockSource(tx, cluster, source);
  const [current] = await tx.db
    .select({ state: sources, seen: lastSeen })
    .from(sources)
    .innerJoin(lastSeen, isSource(lastSeen, cluster, source))
    .where(isSource(sources, cluster, source));
  return current;
}

/** Whether a reporter process is behind it, and has spoken lately. */
export function isReporting(cluster: Cluster, seen: LastSeen, now: number): boolean {
  return seen.processId !== null && now - seen.at < silenceAfterMs(cluster);
}

export function checkNodeCount(count: number, maxNodes: number): void {
  if (count > maxNodes) throw new Refusal('too-many-nodes', `The limit is ${maxNodes} nodes for each cluster.`);
}

/** Takes a silent source out of the cluster from now on. Its history stays, and a new report brings it back. */
export function endSource(
  ctx: OrgContext,
  cluster: Cluster,
  source: string,
): Promise<'ended' | 'reporting' | 'absent'> {
  return inTransaction(ctx, async (tx) => {
    const current = await lockCurrent(tx, cluster, source);
    if (!current) return 'absent';
    const { state, seen } = current;
    if (isReporting(cluster, seen, tx.now())) return 'reporting';
    const silence = silenceMoment(seen, state.changedAt);
    const at = Math.max(tx.now(), silence.at + 1);
    await writeFacts(tx, cluster, [{ source, at, changes: diffManifests(state.manifest, {}) }]);
    await writeMoments(tx, cluster, [
      ...(seen.processId ? [silence] : []),
      { source, at, presence: 'ended', whole: true },
    ]);
    for (const table of [sources, lastSeen]) await tx.db.delete(table).where(isSource(table, cluster, source));
    await raiseRevision(tx, cluster.id);
    return 'ended';
  });
}

/** For a cluster without a cluster reporter, where nothing else says that a node has gone. */
export function forgetNode(ctx: OrgContext, cluster: Cluster, node: string): Promise<void> {
  return inTransaction(ctx, async (tx) => {
    const outcome = await endSource(tx, cluster, node);
    if (outcome === 'absent') throw new Refusal('not-found', `There is no reporter for node ${node}.`);
    if (outcome === 'reporting') throw new Refusal('conflict', `${node} is still reporting. Stop its reporter first.`);
    await audit(tx, 'node.forgotten', cluster, { node });
  });
}
