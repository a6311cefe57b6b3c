// The queries of routing, which turns incident events and due conversations into deliveries. Hold the alert lock.
import { and, asc, desc, eq, exists, gt, inArray, isNull, lte, min, or } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import type { IncidentEvent } from '../incidents/events.ts';
import { conversations, deliveries, incidentEvents, threads } from '../schema/index.ts';

export type Thread = typeof threads.$inferSelect;
type NewDelivery = Omit<typeof deliveries.$inferInsert, 'orgId' | 'status' | 'createdAt' | 'queuedAt' | 'dueAt'>;

export interface DueKey {
  key: string;
  dueAt: number;
}

/** Drops the rows of an aggregate that found nothing. */
export function dueKeys(rows: { key: string; dueAt: number | null }[]): DueKey[] {
  return rows.flatMap(({ key, dueAt }) => (dueAt === null ? [] : [{ key, dueAt }]));
}

export async function orgsToRoute(db: Database, now: number, limit: number): Promise<DueKey[]> {
  const withEvents = db
    .select({ key: incidentEvents.orgId, dueAt: min(incidentEvents.createdAt) })
    .from(incidentEvents)
    .where(isNull(incidentEvents.routedAt))
    .groupBy(incidentEvents.orgId);
  const withTimers = db
    .select({ key: conversations.orgId, dueAt: min(conversations.dueAt) })
    .from(conversations)
    .where(lte(conversations.dueAt, now))
    .groupBy(conversations.orgId);
  const due = dueKeys(await withEvents.unionAll(withTimers));
  return due.sort((a, b) => a.dueAt - b.dueAt).slice(0, limit);
}

/** Marks the oldest unrouted events as routed, and returns them in order. */
export async function takeEvents(tx: OrgContext, limit: number): Promise<IncidentEvent[]> {
  const events = await tx.db
    .select()
    .from(incidentEvents)
    .where(and(eq(incidentEvents.orgId, tx.orgId), isNull(incidentEvents.routedAt)))
    .orderBy(asc(incidentEvents.position))
    .limit(limit);
  const ids = events.map(({ id }) => id);
  if (ids.length > 0)
    await tx.db.update(incidentEvents).set({ routedAt: tx.now() }).where(inArray(incidentEvents.id, ids));
  return events;
}

export async function conversationOf(tx: OrgContext, incidentId: string): Promise<unknown> {
  const [row] = await tx.db
    .select({ state: conversations.state })
    .from(conversations)
    .where(and(eq(conversations.orgId, tx.orgId), eq(conversations.latestIncidentId, incidentId)));
  return row?.state;
}

/** Newest first. */
export async function conversationsClosedSince(tx: OrgContext, clusterId: string, since: number): Promise<unknown[]> {
  const rows = await tx.db
    .select({ state: conversations.state })
    .from(conversations)
    .where(
      and(eq(conversations.orgId, tx.orgId), eq(conversations.clusterId, clusterId), gt(conversations.closesAt, since)),
    )
    .orderBy(desc(conversations.closesAt));
  return rows.map(({ state }) => state);
}

export async function dueConversations(tx: OrgContext, limit: number): Promise<unknown[]> {
  const rows = await tx.db
    .select({ state: conversations.state })
    .from(conversations)
    .where(and(eq(conversations.orgId, tx.orgId), lte(conversations.dueAt, tx.now())))
    .orderBy(asc(conversations.dueAt))
    .limit(limit);
  return rows.map(({ state }) => state);
}

export async function saveConversation(
  tx: OrgContext,
  { id, ...fields }: Omit<typeof conversations.$inferSelect, 'orgId'>,
): Promise<void> {
  await tx.db
    .insert(conversations)
    .values({ id, orgId: tx.orgId, ...fields })
    .onConflictDoUpdate({ target: conversations.id, set: fields });
}

/** Has routing look again at every conversation that some channel may still be owed a message of. */
export async function reviewConversations(tx: OrgContext): Promise<void> {
  const unfinishedThreads = tx.db
    .select()
    .from(threads)
    .where(and(eq(threads.conversationId, conversations.id), eq(threads.resolved, false)));
  await tx.db
    .update(conversations)
    .set({ dueAt: tx.now() })
    .where(and(eq(conversations.orgId, tx.orgId), or(isNull(conversations.closesAt), exists(unfinishedThreads))));
}

export function threadsOf(tx: OrgContext, conversationId: string): Promise<Thread[]> {
  return tx.db.select().from(threads).where(eq(threads.conversationId, conversationId));
}

/** Queues a message, and records that its channel has been told. */
export async function queueDelivery(
  tx: OrgContext,
  thread: Omit<Thread, 'memory'>,
  content: Pick<NewDelivery, 'kind' | 'alert' | 'clusterLabels'>,
): Promise<void> {
  const { conversationId, channelId } = thread;
  await tx.db
    .insert(threads)
    .values(thread)
    .onConflictDoUpdate({ target: [threads.conversationId, threads.channelId], set: thread });
  if (content.kind === 'refresh') {
    // Each one supersedes the last, so a resend every minute does not fill the table.
    const sameThread = and(eq(deliveries.conversationId, conversationId), eq(deliveries.channelId, channelId));
    await tx.db.delete(deliveries).where(and(sameThread, eq(deliveries.kind, 'refresh')));
  }
  const now = tx.now();
  await tx.db.insert(deliveries).values({
    ...content,
    orgId: tx.orgId,
    conversationId,
    channelId,
    status: 'pending',
    createdAt: now,
    queuedAt: now,
    dueAt: now,
  });
}
