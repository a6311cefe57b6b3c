// Upkeep across all organisations.
import { and, eq, inArray, isNotNull, isNull, lt, notExists, or } from 'drizzle-orm';
import type { Database } from '../database/database.ts';
import { clusters, conversations, deliveries, incidentEvents, incidents, silences, threads } from '../schema/index.ts';

const KEEP_MS = 30 * 24 * 60 * 60_000;
/** Long enough to see that a deleted cluster's resolutions went out. */
const KEEP_OF_DELETED_CLUSTER_MS = 60 * 60_000;
const BATCH = 1000;

/** Removes a batch of what is finished and old. Anything that a channel is still owed stays. */
export async function pruneAlerts(db: Database, now: number): Promise<void> {
  const cluster = db
    .select()
    .from(clusters)
    .where(and(eq(clusters.id, conversations.clusterId), isNull(clusters.deletedAt)));
  const untold = db
    .select()
    .from(threads)
    .where(and(eq(threads.conversationId, conversations.id), eq(threads.resolved, false)));
  const unsent = db
    .select()
    .from(deliveries)
    .where(and(eq(deliveries.conversationId, conversations.id), inArray(deliveries.status, ['pending', 'held'])));
  const isOld = or(
    lt(conversations.closesAt, now - KEEP_MS),
    and(lt(conversations.closesAt, now - KEEP_OF_DELETED_CLUSTER_MS), notExists(cluster)),
  );
  const finished = db
    .select({ id: conversations.id })
    .from(conversations)
    .where(and(isOld, notExists(untold), notExists(unsent)))
    .limit(BATCH);
  await db.delete(conversations).where(inArray(conversations.id, finished));
  await db.delete(deliveries).where(and(isNull(deliveries.conversationId), lt(deliveries.queuedAt, now - KEEP_MS)));
  await db.delete(silences).where(lt(silences.endsAt, now - KEEP_MS));
  // The last events of deleted clusters.
  const incident = db.select().from(incidents).where(eq(incidents.id, incidentEvents.incidentId));
  await db.delete(incidentEvents).where(and(isNotNull(incidentEvents.routedAt), notExists(incident)));
}
