// The queries of routing, which turns incident events and due conversations into deliveries. Hold the alert lock.
import {
  and,
  asc,
  type Column,
  eq,
  exists,
  getTableColumns,
  gt,
  inArray,
  isNull,
  lte,
  min,
  or,
  type SQL,
} from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import { inBatches, proposed } from '../database/sql.ts';
import type { IncidentEvent } from '../incidents/events.ts';
import { conversations, deliveries, incidentEvents, threads } from '../schema/index.ts';

export type Thread = typeof threads.$inferSelect;
export type ConversationRow = Omit<typeof conversations.$inferSelect, 'orgId'>;
export type NewDelivery = Pick<
  typeof deliveries.$inferSelect,
  'channelId' | 'kind' | 'alert' | 'subject' | 'incidentId' | 'clusterLabels'
> & {
  conversationId: string;
};

/** A row can hold a finding on thousands of nodes. */
const DOCUMENTS_PER_STATEMENT = 100;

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

function selectStates(tx: OrgContext, condition: SQL | undefined) {
  return tx.db
    .select({ state: conversations.state })
    .from(conversations)
    .where(and(eq(conversations.orgId, tx.orgId), condition));
}

/** The conversations that these events may belong to: their incidents' own, and their clusters' recent ones. */
export async function conversationsFor(
  tx: OrgContext,
  events: IncidentEvent[],
  closedSince: number,
): Promise<unknown[]> {
  if (events.length === 0) return [];
  const incidentIds = events.map(({ incidentId }) => incidentId);
  const clusterIds = events.map(({ cluster }) => cluster.id);
  const isRecent = and(inArray(conversations.clusterId, clusterIds), gt(conversations.closesAt, closedSince));
  const rows = await selectStates(tx, or(inArray(conversations.latestIncidentId, incidentIds), isRecent));
  return rows.map(({ state }) => state);
}

export async function dueConversations(tx: OrgContext, limit: number): Promise<unknown[]> {
  const rows = await selectStates(tx, lte(conversations.dueAt, tx.now()))
    .orderBy(asc(conversations.dueAt))
    .limit(limit);
  return rows.map(({ state }) => state);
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

export function threadsOf(tx: OrgContext, conversationIds: string[]): Promise<Thread[]> {
  return tx.db.select().from(threads).where(inArray(threads.conversationId, conversationIds));
}

function allProposed(columns: Record<string, Column>): Record<string, SQL> {
  return Object.fromEntries(Object.entries(columns).map(([field, column]) => [field, proposed(column)]));
}

export async function saveConversations(tx: OrgContext, rows: ConversationRow[]): Promise<void> {
  const { latestIncidentId, state, closesAt, dueAt } = conversations;
  const set = allProposed({ latestIncidentId, state, closesAt, dueAt });
  for (const batch of inBatches(rows, DOCUMENTS_PER_STATEMENT)) {
    const values = batch.map((row) => ({ ...row, orgId: tx.orgId }));
    await tx.db.insert(conversations).values(values).onConflictDoUpdate({ target: conversations.id, set });
  }
}

async function upsertThreads(tx: OrgContext, rows: Thread[], columns: Record<string, Column>): Promise<void> {
  const target = [threads.conversationId, threads.channelId];
  const set = allProposed(columns);
  for (const batch of inBatches(rows)) await tx.db.insert(threads).values(batch).onConflictDoUpdate({ target, set });
}

export function saveThreads(tx: OrgContext, rows: Thread[]): Promise<void> {
  return upsertThreads(tx, rows, getTableColumns(threads));
}

/** Writes only what a send finds out, since routing may have changed the rest while it was under way. */
export function saveThreadOutcomes(tx: OrgContext, rows: Thread[]): Promise<void> {
  return upsertThreads(tx, rows, { opening: threads.opening, memory: threads.memory });
}

/** Their order here is the order of sending. */
export async function queueDeliveries(tx: OrgContext, rows: NewDelivery[]): Promise<void> {
  const now = tx.now();
  const shared = { orgId: tx.orgId, status: 'pending', createdAt: now, queuedAt: now, dueAt: now } as const;
  for (const batch of inBatches(rows, DOCUMENTS_PER_STATEMENT)) {
    // A refresh supersedes the last one, so that a resend every minute does not fill the table.
    const refreshed = batch
      .filter(({ kind }) => kind === 'refresh')
      .map((row) => and(eq(deliveries.conversationId, row.conversationId), eq(deliveries.channelId, row.channelId)));
    if (refreshed.length > 0)
      await tx.db.delete(deliveries).where(and(eq(deliveries.kind, 'refresh'), or(...refreshed)));
    await tx.db.insert(deliveries).values(batch.map((row) => ({ ...row, ...shared })));
  }
}
