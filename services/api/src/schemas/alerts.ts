import { CHANNEL_TYPES, channelType, MESSAGE_KINDS, RESULTS } from '@podpath/alerts';
import { type Channel, DELIVERY_STATUSES, type DeliveryRecord } from '@podpath/store';
import { z } from 'zod';
import { labelKey, labels, timestamp, toTimestamp } from './common.ts';

export const ruleIds = z.array(z.string().regex(/^[a-z0-9-]{1,64}$/, 'Expected a rule id')).max(200);

export const channelParams = z.object({ channel: z.string().max(256).describe("The channel's id or name.") });

const clusterNames = z.array(z.string().min(1).max(256)).max(1000).describe('Ids or names.');
const labelChoices = z
  .record(labelKey, z.array(z.string().max(256)).min(1).max(200))
  .refine((choices) => Object.keys(choices).length <= 64, 'The limit is 64 labels');

export const channelFilter = z
  .strictObject({
    labels: labels.optional().describe('Only clusters that have all of these labels.'),
    anyLabels: labelChoices.optional().describe('Only clusters that have one of the values, for each of these labels.'),
    clusters: clusterNames.optional(),
    severities: z
      .array(z.enum(['critical', 'warning']))
      .max(2)
      .optional(),
    rules: ruleIds.optional(),
    exclude: z
      .strictObject({ labels: labelChoices, clusters: clusterNames, rules: ruleIds })
      .partial()
      .optional()
      .describe('An alert that matches any one of these is left out.'),
    fallback: z.boolean().optional().describe('Only alerts that no other enabled channel wants.'),
  })
  .meta({ id: 'ChannelFilter' });

export const channelSchema = z
  .object({
    id: z.uuid(),
    name: z.string(),
    type: z.enum(CHANNEL_TYPES),
    target: z.string().describe("The destination's host, or its Slack channel. The rest is secret."),
    filter: channelFilter,
    remindAfterSeconds: z.int().nullable(),
    enabled: z.boolean(),
    disabledReason: z.string().nullable(),
    failingSince: timestamp.nullable().describe('The first failure since the last success.'),
    createdAt: timestamp,
  })
  .meta({ id: 'Channel' });

export function presentChannel(channel: Channel): z.infer<typeof channelSchema> {
  const { id, name, kind, target, filter, remindAfterSeconds, disabledReason } = channel;
  return {
    id,
    name,
    type: channelType(kind),
    target,
    filter,
    remindAfterSeconds,
    enabled: disabledReason === null,
    disabledReason,
    failingSince: toTimestamp(channel.failingSince),
    createdAt: toTimestamp(channel.createdAt),
  };
}

const attemptSchema = z.object({
  number: z.int(),
  at: timestamp,
  durationMs: z.int(),
  result: z.enum(RESULTS).describe('refused: this message will never be taken. gone: no message will be.'),
  httpStatus: z.int().nullable(),
  error: z.string().nullable(),
});

export const deliverySchema = z
  .object({
    id: z.uuid().describe("The same on every attempt. It is a webhook's webhook-id."),
    channel: z.object({ id: z.uuid(), name: z.string(), type: z.enum(CHANNEL_TYPES) }),
    incidentId: z.uuid().nullable().describe('Null for a test message.'),
    subject: z
      .object({ cluster: z.object({ id: z.string(), name: z.string() }), rule: z.string(), summary: z.string() })
      .nullable()
      .describe('What the message is about. Null for a test message.'),
    heldBecause: z.string().nullable().describe('Of a held delivery: why its channel is disabled.'),
    kind: z.enum(MESSAGE_KINDS),
    status: z
      .enum(DELIVERY_STATUSES)
      .describe("held: the channel is disabled. skipped: the incident's opening failed."),
    createdAt: timestamp,
    nextAttemptAt: timestamp.nullable().describe('At the earliest.'),
    attempts: z.array(attemptSchema).describe('Oldest first. A list shows only the latest of them.'),
  })
  .meta({ id: 'Delivery' });

export function presentDelivery({ delivery, channel, attempts }: DeliveryRecord): z.infer<typeof deliverySchema> {
  const { id, conversationId, kind, status, createdAt, dueAt } = delivery;
  const { cluster, finding } = delivery.subject;
  return {
    id,
    channel: { id: channel.id, name: channel.name, type: channelType(channel.kind) },
    incidentId: conversationId,
    subject: conversationId
      ? { cluster: { id: cluster.id, name: cluster.name }, rule: finding.rule, summary: finding.summary }
      : null,
    heldBecause: status === 'held' ? channel.disabledReason : null,
    kind,
    status,
    createdAt: toTimestamp(createdAt),
    nextAttemptAt: status === 'pending' ? toTimestamp(dueAt) : null,
    attempts: attempts.map(({ deliveryId: _, at, ...attempt }) => ({ ...attempt, at: toTimestamp(at) })),
  };
}
