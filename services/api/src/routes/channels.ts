import { randomBytes } from 'node:crypto';
import {
  CHANNEL_TYPES,
  channelType,
  destinationFields,
  newWebhookSecret,
  openDestination,
  sealDestination,
} from '@podpath/alerts';
import {
  type Channel,
  countHiddenChannels,
  createChannel,
  deleteChannel,
  findChannel,
  getChannel,
  listChannels,
  updateChannel,
  withAlertLock,
} from '@podpath/store';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import { channelFilter, channelParams, channelSchema, presentChannel } from '../schemas/alerts.ts';
import { resourceName } from '../schemas/common.ts';
import { pageQuery, partialListOf, toList } from '../schemas/paging.ts';
import type { Services } from '../services.ts';
import { moveTo, sealFields } from './channel-destination.ts';

const HOUR = 3600;
const DAY = 24 * HOUR;

const remindAfterSeconds = z
  .int()
  .min(60)
  .max(30 * DAY)
  .nullable()
  .describe('Repeats an open incident until someone acknowledges it. Null: never.');

const channelInput = z.strictObject({
  type: z.enum(CHANNEL_TYPES),
  name: resourceName.optional(),
  ...destinationFields.shape,
  filter: channelFilter.default({}),
  remindAfterSeconds: remindAfterSeconds.default(4 * HOUR),
});

const savedChannel = channelSchema.extend({
  secret: z.string().optional().describe("A webhook's signing secret, if podpath has just made it. Shown only once."),
});

/** A changed channel may be owed something. */
function wakeFor({ waker }: Services, channel: Channel): void {
  waker.wake('notify', channel.orgId);
  waker.wake('deliver', channel.id);
}

const create = defineRoute({
  id: 'createChannel',
  method: 'post',
  path: '/v1/channels',
  summary: 'Create a channel for alerts',
  permission: 'administer',
  body: channelInput,
  status: 201,
  response: savedChannel,
  problems: ['name-taken', 'conflict', 'encryption-key-missing'],
  async handle({ ctx, body, services }) {
    const { type, filter, remindAfterSeconds, name = `${type}-${randomBytes(4).toString('hex')}` } = body;
    const { columns, secret } = sealFields(services, ctx, type, body);
    const channel = await createChannel(ctx, { name, filter, remindAfterSeconds, ...columns });
    return { ...presentChannel(channel), secret };
  },
});

const put = defineRoute({
  id: 'putChannel',
  method: 'put',
  path: '/v1/channels/{channel}',
  summary: 'Create or replace a channel by name',
  description: 'Answers 201 if it made the channel. Applying the same body again changes nothing.',
  permission: 'administer',
  params: z.object({ channel: resourceName }),
  body: channelInput,
  response: savedChannel,
  problems: ['conflict', 'encryption-key-missing'],
  async handle({ ctx, params: { channel: name }, body, services, http }) {
    const { type, filter, remindAfterSeconds } = body;
    if ((body.name ?? name) !== name) throw new Problem('invalid-request', 'body.name: Expected the name in the path');
    const { channel, secret } = await withAlertLock(ctx, async (tx) => {
      const existing = await findChannel(tx, name);
      if (existing && channelType(existing.kind) !== type) {
        throw new Problem(
          'conflict',
          `${name} is a ${channelType(existing.kind)} channel. Delete it to change its type.`,
        );
      }
      const destination = sealFields(services, tx, type, body, existing);
      const channel = existing
        ? await updateChannel(tx, existing, { filter, remindAfterSeconds, ...moveTo(existing, destination) })
        : await createChannel(tx, { name, filter, remindAfterSeconds, ...destination.columns });
      if (!existing) http.status(201);
      return { channel, secret: destination.secret };
    });
    wakeFor(services, channel);
    return { ...presentChannel(channel), secret };
  },
});

const patch = defineRoute({
  id: 'updateChannel',
  method: 'patch',
  path: '/v1/channels/{channel}',
  summary: 'Change, disable or re-enable a channel',
  description: 'A new destination is given whole, so that a stored token is never sent to a new URL.',
  permission: 'administer',
  params: channelParams,
  body: z
    .strictObject({
      name: resourceName,
      ...destinationFields.shape,
      filter: channelFilter,
      remindAfterSeconds,
      enabled: z.boolean(),
    })
    .partial(),
  response: savedChannel,
  problems: ['name-taken', 'encryption-key-missing'],
  async handle({ ctx, params, body, services }) {
    const { name, filter, remindAfterSeconds, enabled, ...fields } = body;
    const { channel, secret } = await withAlertLock(ctx, async (tx) => {
      const existing = await getChannel(tx, params.channel);
      const hasDestination = Object.keys(fields).length > 0;
      const destination = hasDestination
        ? sealFields(services, tx, channelType(existing.kind), fields, existing)
        : undefined;
      const changes = { name, filter, remindAfterSeconds, ...(destination && moveTo(existing, destination)) };
      if (enabled !== undefined)
        changes.disabledReason = enabled ? null : (existing.disabledReason ?? 'Disabled by an admin');
      return { channel: await updateChannel(tx, existing, changes), secret: destination?.secret };
    });
    wakeFor(services, channel);
    return { ...presentChannel(channel), secret };
  },
});

const rotateSecret = defineRoute({
  id: 'rotateChannelSecret',
  method: 'post',
  path: '/v1/channels/{channel}/secret',
  summary: 'Give a webhook a new signing secret',
  permission: 'administer',
  params: channelParams,
  body: z.strictObject({
    overlapSeconds: z
      .int()
      .min(0)
      .max(30 * DAY)
      .default(DAY)
      .describe('For how long the old secret signs too.'),
  }),
  status: 201,
  response: savedChannel,
  problems: ['conflict', 'encryption-key-missing'],
  handle: ({ ctx, params, body, services: { secrets } }) =>
    withAlertLock(ctx, async (tx) => {
      const channel = await getChannel(tx, params.channel);
      const old = openDestination(secrets, channel);
      if (old.kind !== 'webhook') throw new Problem('conflict', 'Only a webhook channel has a signing secret.');
      const secret = newWebhookSecret();
      const previous = { secret: old.secret, until: tx.now() + body.overlapSeconds * 1000 };
      const sealed = sealDestination(secrets, tx.orgId, { ...old, secret, previous });
      return { ...presentChannel(await updateChannel(tx, channel, { sealed })), secret };
    }),
});

const list = defineRoute({
  id: 'listChannels',
  method: 'get',
  path: '/v1/channels',
  summary: 'List the channels',
  permission: 'read',
  query: pageQuery,
  response: partialListOf(channelSchema),
  handle: async ({ ctx, query }) => ({
    ...toList(await listChannels(ctx, query), presentChannel),
    hidden: (await countHiddenChannels(ctx)) || undefined,
  }),
});

const get = defineRoute({
  id: 'getChannel',
  method: 'get',
  path: '/v1/channels/{channel}',
  summary: 'Show a channel',
  permission: 'read',
  params: channelParams,
  response: channelSchema,
  handle: async ({ ctx, params }) => presentChannel(await getChannel(ctx, params.channel)),
});

const remove = defineRoute({
  id: 'deleteChannel',
  method: 'delete',
  path: '/v1/channels/{channel}',
  summary: 'Delete a channel and its deliveries',
  permission: 'administer',
  params: channelParams,
  handle: ({ ctx, params }) => deleteChannel(ctx, params.channel),
});

export const channelRoutes = [create, list, get, put, patch, remove, rotateSecret];
