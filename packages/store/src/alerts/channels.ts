import { and, asc, eq, gt, isNull, type SQL } from 'drizzle-orm';
import { audit, type OrgContext } from '../context.ts';
import { isUuid, onlyRow } from '../database/sql.ts';
import { type Page, type PageRequest, toPage } from '../paging.ts';
import { changesIn } from '../patch.ts';
import { found, Refusal } from '../refusal.ts';
import { type ChannelFilter, channels, threads } from '../schema/index.ts';
import { reviewConversations } from './conversations.ts';
import { withAlertLock } from './lock.ts';
import { countOutOfReach, labelsWithinReach, selectsWithinReach } from './reach.ts';
import { type Channel, holdDeliveries, resumeDeliveries } from './sending.ts';

export type ChannelSpec = Pick<Channel, 'name' | 'kind' | 'sealed' | 'target' | 'filter' | 'remindAfterSeconds'>;
export type ChannelPatch = Partial<ChannelSpec & Pick<Channel, 'disabledReason'>>;

/** Every incident is weighed against every channel of its organisation. */
const MAX_CHANNELS = 500;

function selectChannels(ctx: OrgContext, condition: SQL | undefined) {
  return ctx.db
    .select()
    .from(channels)
    .where(and(eq(channels.orgId, ctx.orgId), selectsWithinReach(ctx, channels.filter), condition));
}

export async function listChannels(ctx: OrgContext, page: PageRequest): Promise<Page<Channel>> {
  const rows = await selectChannels(ctx, page.cursor && gt(channels.name, page.cursor.key))
    .orderBy(asc(channels.name))
    .limit(page.limit + 1);
  return toPage(rows, page, ({ name }) => ({ key: name }));
}

export function countHiddenChannels(ctx: OrgContext): Promise<number> {
  return countOutOfReach(ctx, channels, channels.filter);
}

export function enabledChannels(ctx: OrgContext): Promise<Channel[]> {
  return selectChannels(ctx, isNull(channels.disabledReason));
}

function isChannel(idOrName: string): SQL {
  return eq(isUuid(idOrName) ? channels.id : channels.name, idOrName);
}

export async function findChannel(ctx: OrgContext, idOrName: string): Promise<Channel | undefined> {
  const [channel] = await selectChannels(ctx, isChannel(idOrName));
  return channel;
}

export async function getChannel(ctx: OrgContext, idOrName: string): Promise<Channel> {
  return found(await selectChannels(ctx, isChannel(idOrName)), `channel ${idOrName}`);
}

async function checkNameIsFree(tx: OrgContext, name: string): Promise<void> {
  const taken = await tx.db.$count(channels, and(eq(channels.orgId, tx.orgId), eq(channels.name, name)));
  if (taken > 0) throw new Refusal('name-taken', `There is already a channel called ${name}.`);
}

function filterWithinReach(ctx: OrgContext, filter: ChannelFilter): ChannelFilter {
  return ctx.clusterLabels ? { ...filter, labels: labelsWithinReach(ctx, filter.labels) } : filter;
}

export function createChannel(ctx: OrgContext, spec: ChannelSpec): Promise<Channel> {
  return withAlertLock(ctx, async (tx) => {
    await checkNameIsFree(tx, spec.name);
    if ((await tx.db.$count(channels, eq(channels.orgId, tx.orgId))) >= MAX_CHANNELS) {
      throw new Refusal('conflict', `An organisation may have at most ${MAX_CHANNELS} channels.`);
    }
    const filter = filterWithinReach(tx, spec.filter);
    const values = { ...spec, filter, orgId: tx.orgId, createdAt: tx.now() };
    const channel = onlyRow(await tx.db.insert(channels).values(values).returning());
    await audit(tx, 'channel.created', channel, { kind: spec.kind, target: spec.target, filter });
    await reviewConversations(tx);
    return channel;
  });
}

/** Read `channel` under the alert lock, and keep holding it. A patch that changes nothing leaves no trace. */
export async function updateChannel(tx: OrgContext, channel: Channel, patch: ChannelPatch): Promise<Channel> {
  const changes = changesIn({ ...patch, filter: patch.filter && filterWithinReach(tx, patch.filter) }, channel);
  if (!changes) return channel;
  if (changes.name) await checkNameIsFree(tx, changes.name);

  const { sealed, ...shown } = changes;
  const isMended = sealed !== undefined || changes.disabledReason === null;
  const values = isMended ? { ...changes, failingSince: null, pausedUntil: null } : changes;
  const updated = onlyRow(await tx.db.update(channels).set(values).where(eq(channels.id, channel.id)).returning());
  // What a sender noted about the old destination means nothing to the new one.
  if (changes.kind || changes.target) {
    await tx.db.update(threads).set({ memory: null }).where(eq(threads.channelId, channel.id));
  }
  if (updated.disabledReason !== null) await holdDeliveries(tx, updated);
  else if (isMended) await resumeDeliveries(tx, updated);
  await reviewConversations(tx);
  await audit(tx, 'channel.updated', updated, { ...shown, secretsChanged: sealed !== undefined });
  return updated;
}

export function deleteChannel(ctx: OrgContext, idOrName: string): Promise<void> {
  return withAlertLock(ctx, async (tx) => {
    const channel = await getChannel(tx, idOrName);
    await tx.db.delete(channels).where(eq(channels.id, channel.id));
    await audit(tx, 'channel.deleted', channel);
    // A fallback may now be owed what this channel had.
    await reviewConversations(tx);
  });
}
