import { randomUUID } from 'node:crypto';
import { openDestination, SEND_TIMEOUT_MS, send, testAlert } from '@podpath/alerts';
import { serviceUrl } from '@podpath/runtime';
import { DELIVERY_STATUSES, getChannel, getDelivery, listDeliveries, recordTest, resendDelivery } from '@podpath/store';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { channelParams, deliverySchema, presentDelivery } from '../schemas/alerts.ts';
import { idParams } from '../schemas/common.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

const test = defineRoute({
  id: 'testChannel',
  method: 'post',
  path: '/v1/channels/{channel}/test',
  summary: 'Send a test message now',
  description: "It is tried once, even on a disabled channel. The delivery's status says whether it arrived.",
  permission: 'manage',
  params: channelParams,
  response: deliverySchema,
  problems: ['encryption-key-missing'],
  async handle({ ctx, params, services: { settings, secrets, waker } }) {
    const channel = await getChannel(ctx, params.channel);
    const id = randomUUID();
    const at = ctx.now();
    const alert = testAlert(id, at);
    const options = { ...settings, publicUrl: serviceUrl(settings), deadline: Date.now() + SEND_TIMEOUT_MS };
    const outcome = await send(
      openDestination(secrets, channel),
      [{ id, kind: 'test', createdAt: at, alert }],
      options,
    );
    const { result, status: httpStatus = null, error = null } = outcome;
    const attempt = { deliveryId: id, number: 1, at, durationMs: ctx.now() - at, result, httpStatus, error };
    const record = await recordTest(ctx, channel, alert, attempt);
    waker.wake('deliver', channel.id);
    return presentDelivery(record);
  },
});

const list = defineRoute({
  id: 'listDeliveries',
  method: 'get',
  path: '/v1/deliveries',
  summary: 'List deliveries with their attempts, newest first',
  permission: 'read',
  query: pageQuery.extend({
    channel: channelParams.shape.channel.optional(),
    incident: z.uuid().optional(),
    status: z.enum(DELIVERY_STATUSES).optional(),
  }),
  response: listOf(deliverySchema),
  async handle({ ctx, query }) {
    const channel = query.channel === undefined ? undefined : await getChannel(ctx, query.channel);
    const filter = { channelId: channel?.id, incidentId: query.incident, status: query.status };
    return toList(await listDeliveries(ctx, filter, query), presentDelivery);
  },
});

const get = defineRoute({
  id: 'getDelivery',
  method: 'get',
  path: '/v1/deliveries/{id}',
  summary: 'Show a delivery with every attempt',
  permission: 'read',
  params: idParams,
  response: deliverySchema,
  handle: async ({ ctx, params }) => presentDelivery(await getDelivery(ctx, params.id)),
});

const resend = defineRoute({
  id: 'resendDelivery',
  method: 'post',
  path: '/v1/deliveries/{id}/resend',
  summary: 'Send a delivery again, under the same id',
  permission: 'manage',
  params: idParams,
  status: 202,
  response: deliverySchema,
  problems: ['conflict'],
  async handle({ ctx, params, services }) {
    // A team sees its clusters' deliveries to every channel, but may send only to its own.
    await getChannel(ctx, (await getDelivery(ctx, params.id)).channel.id);
    const record = await resendDelivery(ctx, params.id);
    services.waker.wake('deliver', record.channel.id);
    return presentDelivery(record);
  },
});

export const deliveryRoutes = [test, list, get, resend];
