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
  type ChannelFilter,
  countHiddenChannels,
  createChannel,
  deleteChannel,
  findChannel,
  getChannel,
  listChannels,
  type OrgContext,
  updateChannel,
  visibleClusterIdentities,
  withAlertLock,
} from '@podpath/store';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import { unknownNames } from '../http/warnings.ts';
import { unknownRules } from '../known-rules.ts';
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

export const channelInput = z.strictObject({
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

/** A cluster that is not there yet may be named, so that is only a warning too. */
export async function filterWarnings(
  ctx: OrgContext,
  { rules, clusters = [], exclude }: ChannelFilter = {},
): Promise<string[]> {
  const named = [...clusters, ...(exclude?.clusters ?? [])];
  const known = named.length > 0 ? await visibleClusterIdentities(ctx) : [];
  const names = named.filter((name) => !known.some(({ id }) => id === name));
  return [
    ...unknownRules(rules, exclude?.rules),
    ...unknownNames(
      'cluster',
      names,
      known.map(({ name }) => name),
    ),
  ];
}

/** Creates the channel, or brings it in line. `moved`: it was there, with another destination. */
export function saveChannel(
  ctx: OrgContext,
  services: Services,
  name: string,
  input: z.infer<typeof channelInput>,
): Promise<{ channel: Channel; secret?: string; created: boolean; moved: boolean }> {
  const { type, filter, remindAfterSeconds } = input;
  return withAlertLock(ctx, async (tx) => {
    const existing = await findChannel(tx, name);
    if (existing && channelType(existing.kind) !== type) {
      throw new Problem(
        'conflict',
        `${name} is a ${channelType(existing.kind)} channel. Delete it to change its type.`,
      );
    }
    const destination = sealFields(services, tx, type, input, existing);
    const channel = existing
      ? await updateChannel(tx, existing, { filter, remindAfterSeconds, ...moveTo(existing, destination) })
      : await createChannel(tx, { name, filter, remindAfterSeconds, ...destination.columns });
    const moved = existing !== undefined && existing.sealed !== channel.sealed;
    return { channel, secret: destination.secret, created: !existing, moved };
  });
}

const create = defineRoute({
  id: 'createChannel',
  method: 'post',
  path: '/v1/channels',
  summary: 'Create a channel for alerts',
  permission: 'manage',
  body: channelInput,
  status: 201,
  response: savedChannel,
  problems: ['name-taken', 'conflict', 'encryption-key-missing'],
  async handle({ ctx, body, services, warn }) {
    const { type, filter, remindAfterSeconds, name = `${type}-${randomBytes(4).toString('hex')}` } = body;
    const { columns, secret } = sealFields(services, ctx, type, body);
    const channel = await createChannel(ctx, { name, filter, remindAfterSeconds, ...columns });
    warn(await filterWarnings(ctx, filter));
    return { ...presentChannel(channel), secret };
  },
});

const put = defineRoute({
  id: 'putChannel',
  method: 'put',
  path: '/v1/channels/{channel}',
  summary: 'Create or replace a channel by name',
  description: 'Answers 201 if it made the channel. Applying the same body again changes nothing.',
  permission: 'manage',
  params: z.object({ channel: resourceName }),
  body: channelInput,
  response: savedChannel,
  problems: ['conflict', 'encryption-key-missing'],
  async handle({ ctx, params: { channel: name }, body, services, http, warn }) {
    if ((body.name ?? name) !== name) throw new Problem('invalid-request', 'body.name: Expected the name in the path');
    const { channel, secret, created } = await saveChannel(ctx, services, name, body);
    if (created) http.status(201);
    wakeFor(services, channel);
    warn(await filterWarnings(ctx, body.filter));
    return { ...presentChannel(channel), secret };
  },
});

const patch = defineRoute({
  id: 'updateChannel',
  method: 'patch',
  path: '/v1/channels/{channel}',
  summary: 'Change, disable or re-enable a channel',
  description: 'A new destination is given whole, so that a stored token is never sent to a new URL.',
  permission: 'manage',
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
  async handle({ ctx, params, body, services, warn }) {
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
    warn(await filterWarnings(ctx, filter));
    wakeFor(services, channel);
    return { ...presentChannel(channel), secret };
  },
});

const rotateSecret = defineRoute({
  id: 'rotateChannelSecret',
  method: 'post',
  path: '/v1/channels/{channel}/secret',
  summary: 'Give a webhook a new signing secret',
  permission: 'manage',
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
  permission: 'manage',
  params: channelParams,
  handle: ({ ctx, params }) => deleteChannel(ctx, params.channel),
});

export const channelRoutes = [create, list, get, put, patch, remove, rotateSecret];
