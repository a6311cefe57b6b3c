import type { Severity } from '@podpath/engine';
import { isNotNull, sql } from 'drizzle-orm';
import { bigint, boolean, index, integer, json, pgTable, primaryKey, text, unique, uuid } from 'drizzle-orm/pg-core';
import { document, instant, searchableDocument } from './columns.ts';
import { actorRecord, filterRecord, matchersRecord, subjectRecord, textMapRecord } from './records.ts';
import { type Actor, type Labels, orgReference } from './tenancy.ts';

export interface ChannelFilter {
  labels?: Labels;
  anyLabels?: Record<string, string[]>;
  clusters?: string[];
  severities?: Exclude<Severity, 'info'>[];
  rules?: string[];
  exclude?: { labels?: Record<string, string[]>; clusters?: string[]; rules?: string[] };
  fallback?: boolean;
}

export const channels = pgTable(
  'channels',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    name: text('name').notNull(),
    kind: text('kind', { enum: ['webhook', 'slack-webhook', 'slack-bot', 'pagerduty', 'alertmanager'] }).notNull(),
    /** The encrypted destination, and the part of it that may be shown. */
    sealed: text('sealed').notNull(),
    target: text('target').notNull(),
    filter: searchableDocument<ChannelFilter>('filter', filterRecord).notNull(),
    remindAfterSeconds: integer('remind_after_seconds'),
    createdAt: instant('created_at').notNull(),
    /** Null while it is enabled. */
    disabledReason: text('disabled_reason'),
    /** The first failure since the last success. */
    failingSince: instant('failing_since'),
    pausedUntil: instant('paused_until'),
    /** When a paced channel's allowance of messages is whole again. */
    refilledAt: instant('refilled_at'),
    /** One worker at a time sends to a channel. */
    lease: uuid('lease'),
    leasedUntil: instant('leased_until'),
  },
  (table) => [unique('channels_by_name').on(table.orgId, table.name)],
);

const channelReference = () =>
  uuid('channel_id')
    .notNull()
    .references(() => channels.id, { onDelete: 'cascade' });

export interface SilenceMatchers {
  clusters?: string[];
  labels?: Labels;
  nodes?: string[];
  rules?: string[];
}

export const silences = pgTable(
  'silences',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    matchers: searchableDocument<SilenceMatchers>('matchers', matchersRecord).notNull(),
    comment: text('comment').notNull(),
    startsAt: instant('starts_at').notNull(),
    endsAt: instant('ends_at').notNull(),
    createdAt: instant('created_at').notNull(),
    createdBy: document<Actor>('created_by', actorRecord).notNull(),
  },
  (table) => [index('silences_by_end').on(table.orgId, table.endsAt)],
);

/** What there is to tell of one fault. It refers to no cluster or incident, because it must outlive them. */
export const conversations = pgTable(
  'conversations',
  {
    /** The id of its first incident. */
    id: uuid('id').primaryKey(),
    orgId: orgReference(),
    clusterId: uuid('cluster_id').notNull(),
    latestIncidentId: uuid('latest_incident_id').notNull(),
    /** The alert policy's own record. */
    state: json('state').notNull(),
    closesAt: instant('closes_at'),
    /** The next reminder, resend, end of a silence or held resolution. */
    dueAt: instant('due_at'),
  },
  (table) => [
    index('conversations_by_incident').on(table.latestIncidentId),
    index('conversations_by_cluster').on(table.orgId, table.clusterId, table.closesAt),
    index('conversations_due').on(table.dueAt).where(isNotNull(table.dueAt)),
  ],
);

/** What one channel has been told of one conversation. */
export const threads = pgTable(
  'threads',
  {
    conversationId: uuid('conversation_id')
      .notNull()
      .references(() => conversations.id, { onDelete: 'cascade' }),
    channelId: channelReference(),
    revision: integer('revision').notNull(),
    edition: integer('edition').notNull(),
    acknowledged: boolean('acknowledged').notNull(),
    resolved: boolean('resolved').notNull(),
    notifiedAt: instant('notified_at').notNull(),
    sentAt: instant('sent_at').notNull(),
    /** The end of the silence that it was last told of, for a receiver that keeps silences of its own. */
    silencedUntil: instant('silenced_until'),
    /** Nothing else is sent unless the opening arrived. */
    opening: text('opening', { enum: ['pending', 'delivered', 'failed'] }).notNull(),
    /** The sender's own notes, such as the id of a Slack thread. */
    memory: document('memory', textMapRecord),
  },
  (table) => [
    primaryKey({ columns: [table.conversationId, table.channelId] }),
    index('threads_by_channel').on(table.channelId),
  ],
);

/** held: its channel is disabled. skipped: its incident's opening never arrived. */
export const DELIVERY_STATUSES = ['pending', 'held', 'delivered', 'failed', 'skipped'] as const;

/** A part of the alert, in the same shape. */
export interface DeliverySubject {
  cluster: { id: string; name: string };
  finding: { rule: string; summary: string };
}

export const deliveries = pgTable(
  'deliveries',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    /** Orders the deliveries of one thread. */
    position: bigint('position', { mode: 'number' }).notNull().generatedAlwaysAsIdentity(),
    orgId: orgReference(),
    channelId: channelReference(),
    /** Null for a test message. */
    conversationId: uuid('conversation_id').references(() => conversations.id, { onDelete: 'cascade' }),
    /** For keys that are limited by label. */
    clusterLabels: searchableDocument<Labels>('cluster_labels', textMapRecord).notNull(),
    kind: text('kind', {
      enum: ['opened', 'updated', 'reminder', 'acknowledged', 'refresh', 'resolved', 'test'],
    }).notNull(),
    /** The content, fixed when it was queued, so that a repeat says the same. */
    alert: json('alert').notNull(),
    /** What lists show of the alert, which may be large. Null in older rows. */
    subject: document<DeliverySubject>('subject', subjectRecord),
    /** The conversation's newest incident when it was queued. Null for a test message, and in older rows. */
    incidentId: uuid('incident_id'),
    status: text('status', { enum: DELIVERY_STATUSES }).notNull(),
    attemptCount: integer('attempt_count').notNull().default(0),
    createdAt: instant('created_at').notNull(),
    /** When it last became pending. */
    queuedAt: instant('queued_at').notNull(),
    dueAt: instant('due_at').notNull(),
  },
  (table) => [
    index('deliveries_by_org').on(table.orgId, table.createdAt),
    index('deliveries_by_channel').on(table.channelId, table.createdAt),
    index('deliveries_by_thread').on(table.conversationId, table.channelId, table.position),
    index('deliveries_pending').on(table.channelId, table.dueAt).where(sql`${table.status} = 'pending'`),
  ],
);

export const deliveryAttempts = pgTable(
  'delivery_attempts',
  {
    deliveryId: uuid('delivery_id')
      .notNull()
      .references(() => deliveries.id, { onDelete: 'cascade' }),
    number: integer('number').notNull(),
    at: instant('at').notNull(),
    durationMs: integer('duration_ms').notNull(),
    result: text('result', { enum: ['delivered', 'retry', 'refused', 'gone'] }).notNull(),
    httpStatus: integer('http_status'),
    error: text('error'),
  },
  (table) => [primaryKey({ columns: [table.deliveryId, table.number] })],
);
