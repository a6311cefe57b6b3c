// Deliveries as users see them.
import { and, asc, eq, getTableColumns, gt, inArray, or, type SQL, sql } from 'drizzle-orm';
import { audit, type OrgContext } from '../context.ts';
import { hasId } from '../database/sql.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { found, Refusal } from '../refusal.ts';
import { channels, type DeliverySubject, deliveries, deliveryAttempts } from '../schema/index.ts';
import { getChannel } from './channels.ts';
import { withAlertLock } from './lock.ts';
import { containsLabels } from './reach.ts';
import { type Channel, type Delivery, type DeliveryAttempt, resumeDeliveries, setChannelHealth } from './sending.ts';

export interface DeliveryRecord {
  delivery: Omit<Delivery, 'alert' | 'subject'> & { subject: DeliverySubject };
  channel: Pick<Channel, 'id' | 'name' | 'kind' | 'disabledReason'>;
  attempts: DeliveryAttempt[];
}

export interface DeliveryFilter {
  channelId?: string;
  incidentId?: string;
  status?: Delivery['status'];
}

const ATTEMPTS_IN_A_LIST = 20;

function selectDeliveries(ctx: OrgContext, condition: SQL | undefined) {
  const { alert, subject, ...columns } = getTableColumns(deliveries);
  const delivery = {
    ...columns,
    subject: sql`coalesce(${subject}, ${alert})`.mapWith(subject) as SQL<DeliverySubject>,
  };
  const { id, name, kind, disabledReason } = channels;
  const visible = ctx.clusterLabels && containsLabels(deliveries.clusterLabels, ctx.clusterLabels);
  return ctx.db
    .select({ delivery, channel: { id, name, kind, disabledReason } })
    .from(deliveries)
    .innerJoin(channels, eq(channels.id, deliveries.channelId))
    .where(and(eq(deliveries.orgId, ctx.orgId), visible, condition));
}

function selectAttempts(ctx: OrgContext, condition: SQL | undefined): Promise<DeliveryAttempt[]> {
  return ctx.db
    .select(getTableColumns(deliveryAttempts))
    .from(deliveryAttempts)
    .innerJoin(deliveries, eq(deliveries.id, deliveryAttempts.deliveryId))
    .where(condition)
    .orderBy(asc(deliveryAttempts.number));
}

export async function listDeliveries(
  ctx: OrgContext,
  { channelId, incidentId, status }: DeliveryFilter,
  page: PageRequest,
): Promise<Page<DeliveryRecord>> {
  const { after, order } = newestFirst(deliveries.createdAt, deliveries.id, page);
  const condition = and(
    channelId ? eq(deliveries.channelId, channelId) : undefined,
    incidentId ? hasId(deliveries.conversationId, incidentId) : undefined,
    status && eq(deliveries.status, status),
    after,
  );
  const rows = await selectDeliveries(ctx, condition)
    .orderBy(...order)
    .limit(page.limit + 1);
  const ids = rows.map(({ delivery }) => delivery.id);
  const isRecent = gt(deliveryAttempts.number, sql`${deliveries.attemptCount} - ${ATTEMPTS_IN_A_LIST}`);
  const attempts = await selectAttempts(ctx, and(inArray(deliveries.id, ids), isRecent));
  const byDelivery = new Map(ids.map((id): [string, DeliveryAttempt[]] => [id, []]));
  for (const attempt of attempts) byDelivery.get(attempt.deliveryId)?.push(attempt);
  const records = rows.map((row) => ({ ...row, attempts: byDelivery.get(row.delivery.id) ?? [] }));
  return toPage(records, page, ({ delivery }) => ({ at: delivery.createdAt, key: delivery.id }));
}

export async function getDelivery(ctx: OrgContext, id: string): Promise<DeliveryRecord> {
  const row = found(await selectDeliveries(ctx, hasId(deliveries.id, id)), `delivery ${id}`);
  return { ...row, attempts: await selectAttempts(ctx, eq(deliveries.id, row.delivery.id)) };
}

/** The incident's resolution, if it has to follow a message that is sent again. */
function resolutionToFollow({ delivery, channel }: DeliveryRecord): SQL | undefined {
  if (!delivery.conversationId) return undefined;
  return and(
    eq(deliveries.conversationId, delivery.conversationId),
    eq(deliveries.channelId, channel.id),
    eq(deliveries.kind, 'resolved'),
    // A webhook's receiver knows a repeat by its id. Any other would take it for a fault that is back.
    channel.kind === 'webhook' ? eq(deliveries.status, 'skipped') : undefined,
  );
}

export function resendDelivery(ctx: OrgContext, id: string): Promise<DeliveryRecord> {
  return withAlertLock(ctx, async (tx) => {
    const record = await getDelivery(tx, id);
    const { delivery, channel } = record;
    if (channel.disabledReason !== null) {
      throw new Refusal('conflict', `The channel ${channel.name} is disabled. Enable it first.`);
    }
    if (delivery.status === 'skipped') {
      throw new Refusal('conflict', "This incident's opening never reached the channel. Resend the opening instead.");
    }
    await tx.db
      .update(deliveries)
      .set({ status: 'pending', queuedAt: tx.now(), dueAt: tx.now() })
      .where(or(eq(deliveries.id, delivery.id), resolutionToFollow(record)));
    await audit(tx, 'delivery.resent', delivery, { channel: channel.name });
    return getDelivery(tx, id);
  });
}

/** Records a test message, which is tried once and never queued. The channel's health follows it, as any attempt. */
export function recordTest(
  ctx: OrgContext,
  channel: Channel,
  alert: unknown,
  attempt: DeliveryAttempt,
): Promise<DeliveryRecord> {
  const { deliveryId: id, at, result } = attempt;
  const outcome = { status: result === 'delivered' ? result : 'failed', attemptCount: 1, dueAt: at } as const;
  const owner = { orgId: ctx.orgId, channelId: channel.id, clusterLabels: channel.filter.labels ?? {} };
  return withAlertLock(ctx, async (tx) => {
    const { sealed, failingSince, disabledReason } = await getChannel(tx, channel.id);
    if (sealed === channel.sealed) {
      const hasArrived = result === 'delivered';
      await setChannelHealth(tx, channel, { failingSince: hasArrived ? null : (failingSince ?? at) });
      if (hasArrived && failingSince !== null && disabledReason === null) await resumeDeliveries(tx, channel);
    }
    await tx.db
      .insert(deliveries)
      .values({ ...owner, ...outcome, id, kind: 'test', alert, createdAt: at, queuedAt: at });
    await tx.db.insert(deliveryAttempts).values(attempt);
    await audit(tx, 'channel.tested', channel, { result });
    return getDelivery(tx, id);
  });
}
