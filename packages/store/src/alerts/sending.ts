// The queries of sending. A worker leases a channel, sends with no transaction open, and then records what happened.
import { randomUUID } from 'node:crypto';
import { and, asc, eq, gt, inArray, isNull, lt, lte, min, notExists, or, type SQL, sql } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import type { OrgContext } from '../context.ts';
import type { Database } from '../database/database.ts';
import { sqlTime } from '../database/sql.ts';
import { channels, deliveries, deliveryAttempts, threads } from '../schema/index.ts';
import { type DueKey, dueKeys, type Thread } from './conversations.ts';

export type Delivery = typeof deliveries.$inferSelect;
export type DeliveryAttempt = typeof deliveryAttempts.$inferSelect;

export interface DueDelivery {
  delivery: Delivery;
  thread: Thread | null;
}

export type Channel = typeof channels.$inferSelect;
export type ChannelHealth = Partial<Pick<Channel, 'disabledReason' | 'failingSince' | 'pausedUntil' | 'refilledAt'>>;

const isPending = eq(deliveries.status, 'pending');

/** Pending, with nothing of the same thread ahead of it. This is what keeps an incident's messages in order. */
function isNextInThread(db: Database): SQL | undefined {
  const ahead = alias(deliveries, 'ahead');
  const blockers = db
    .select({ id: ahead.id })
    .from(ahead)
    .where(
      and(
        eq(ahead.conversationId, deliveries.conversationId),
        eq(ahead.channelId, deliveries.channelId),
        lt(ahead.position, deliveries.position),
        eq(ahead.status, 'pending'),
      ),
    );
  return and(isPending, notExists(blockers));
}

function isFree(now: number): SQL | undefined {
  const [unleased, unpaused] = [channels.leasedUntil, channels.pausedUntil].map((end) =>
    or(isNull(end), lte(end, now)),
  );
  return and(isNull(channels.disabledReason), unleased, unpaused);
}

export async function channelsToSend(db: Database, now: number, limit: number): Promise<DueKey[]> {
  const rows = await db
    .select({ key: deliveries.channelId, dueAt: min(deliveries.dueAt) })
    .from(deliveries)
    .innerJoin(channels, eq(channels.id, deliveries.channelId))
    .where(and(isNextInThread(db), lte(deliveries.dueAt, now), isFree(now)))
    .groupBy(deliveries.channelId)
    .orderBy(min(deliveries.dueAt))
    .limit(limit);
  return dueKeys(rows);
}

export async function leaseChannel(db: Database, id: string, now: number, until: number): Promise<Channel | undefined> {
  const [channel] = await db
    .update(channels)
    .set({ lease: randomUUID(), leasedUntil: until })
    .where(and(eq(channels.id, id), isFree(now)))
    .returning();
  return channel;
}

/** At most one of each thread, longest due first. */
export function dueDeliveries(ctx: OrgContext, channel: Channel, limit: number): Promise<DueDelivery[]> {
  return ctx.db
    .select({ delivery: deliveries, thread: threads })
    .from(deliveries)
    .leftJoin(threads, and(eq(threads.conversationId, deliveries.conversationId), eq(threads.channelId, channel.id)))
    .where(and(eq(deliveries.channelId, channel.id), isNextInThread(ctx.db), lte(deliveries.dueAt, ctx.now())))
    .orderBy(asc(deliveries.dueAt), asc(deliveries.position))
    .limit(limit);
}

/** Ends the lease, and returns the channel as it is now; or nothing, if the lease has passed to another worker. */
export async function releaseChannel(tx: OrgContext, { id, lease }: Channel): Promise<Channel | undefined> {
  const [channel] = await tx.db
    .update(channels)
    .set({ lease: null, leasedUntil: null })
    .where(and(eq(channels.id, id), sql`${channels.lease} = ${lease}`))
    .returning();
  return channel;
}

/** An attempt, and what becomes of its delivery. */
export interface AttemptRecord extends Pick<Delivery, 'status' | 'dueAt'> {
  attempt: DeliveryAttempt;
}

export async function recordAttempts(tx: OrgContext, records: AttemptRecord[]): Promise<void> {
  if (records.length === 0) return;
  const rows = records.map(
    ({ attempt, status, dueAt }) =>
      sql`(${attempt.deliveryId}::uuid, ${attempt.number}::int, ${status}, ${sqlTime(dueAt)})`,
  );
  const updated = await tx.db
    .update(deliveries)
    .set({ attemptCount: sql`outcome.number`, status: sql`outcome.status`, dueAt: sql`outcome.due_at` })
    .from(sql`(values ${sql.join(rows, sql`, `)}) as outcome (id, number, status, due_at)`)
    .where(sql`${deliveries.id} = outcome.id`)
    .returning({ id: deliveries.id });
  // A refresh may have been superseded while it was under way.
  const attempts = records
    .map(({ attempt }) => attempt)
    .filter(({ deliveryId }) => updated.some(({ id }) => id === deliveryId));
  if (attempts.length > 0) await tx.db.insert(deliveryAttempts).values(attempts);
}

export async function skipDeliveries(tx: OrgContext, ids: string[]): Promise<void> {
  if (ids.length > 0) await tx.db.update(deliveries).set({ status: 'skipped' }).where(inArray(deliveries.id, ids));
}

export async function setChannelHealth(tx: OrgContext, channel: Channel, health: ChannelHealth): Promise<void> {
  await tx.db.update(channels).set(health).where(eq(channels.id, channel.id));
}

export async function holdDeliveries(tx: OrgContext, channel: Channel): Promise<void> {
  await tx.db
    .update(deliveries)
    .set({ status: 'held' })
    .where(and(eq(deliveries.channelId, channel.id), isPending));
}

/** Makes everything that waits for the channel due now. */
export async function resumeDeliveries(tx: OrgContext, channel: Channel): Promise<void> {
  const ofChannel = and(eq(deliveries.orgId, tx.orgId), eq(deliveries.channelId, channel.id));
  const now = tx.now();
  await tx.db
    .update(deliveries)
    .set({ status: 'pending', queuedAt: now })
    .where(and(ofChannel, eq(deliveries.status, 'held')));
  await tx.db
    .update(deliveries)
    .set({ dueAt: now })
    .where(and(ofChannel, isPending, gt(deliveries.dueAt, now)));
}

export async function nextDeliveryAt(tx: OrgContext, channel: Channel): Promise<number | undefined> {
  const [row] = await tx.db
    .select({ dueAt: min(deliveries.dueAt) })
    .from(deliveries)
    .where(and(eq(deliveries.channelId, channel.id), isNextInThread(tx.db)));
  return row?.dueAt ?? undefined;
}
