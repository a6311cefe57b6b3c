// What is drawn from the facts. Epochs and hourly summaries are small, and outlive the facts.
import { isNotNull } from 'drizzle-orm';
import { boolean, index, integer, pgTable, primaryKey, text, uuid } from 'drizzle-orm/pg-core';
import { document, instant } from './columns.ts';
import { checkpointDocument, epochDocument, hourDocument, spansDocument, upgradeDocument } from './documents.ts';
import { numbersRecord } from './records.ts';
import { clusterReference } from './tenancy.ts';

export const epochs = pgTable(
  'epochs',
  {
    clusterId: clusterReference(),
    node: text('node').notNull(),
    at: instant('at').notNull(),
    gone: boolean('gone').notNull(),
    epoch: document('epoch', epochDocument).notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.clusterId, table.node, table.at] }),
    index('epochs_by_time').on(table.clusterId, table.at),
  ],
);

/** Written in the evaluation's commit. */
export const upgrades = pgTable(
  'upgrades',
  {
    clusterId: clusterReference(),
    id: text('id').notNull(),
    /** The record's, repeated for filters. */
    startedAt: instant('started_at').notNull(),
    lastChangeAt: instant('last_change_at').notNull(),
    /** An open upgrade may still change, or merge into another. */
    isOpen: boolean('is_open').notNull(),
    record: document('record', upgradeDocument).notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.clusterId, table.id] }),
    index('upgrades_by_last_change').on(table.clusterId, table.lastChangeAt),
  ],
);

/** What the engine needs of a cluster's older epochs to judge its open upgrades. */
export const upgradeCheckpoints = pgTable('upgrade_checkpoints', {
  clusterId: clusterReference().primaryKey(),
  checkpoint: document('checkpoint', checkpointDocument).notNull(),
});

/** The nodes' rollups of one hour, summed up for the cluster. */
export const hourSummaries = pgTable(
  'hour_summaries',
  {
    clusterId: clusterReference(),
    hour: instant('hour').notNull(),
    summary: document('summary', hourDocument),
    /** Raised by each rollup, so that one that arrives during the summing is not missed. */
    arrivals: integer('arrivals').notNull().default(1),
    /** Null while the summary covers every rollup. */
    dueAt: instant('due_at'),
  },
  (table) => [
    primaryKey({ columns: [table.clusterId, table.hour] }),
    index('hour_summaries_due').on(table.dueAt).where(isNotNull(table.dueAt)),
  ],
);

export const replays = pgTable(
  'replays',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    clusterId: clusterReference(),
    from: instant('from_time').notNull(),
    to: instant('to_time').notNull(),
    rule: text('rule'),
    /** The times to judge, oldest first, and how many of them have been. */
    moments: document('moments', numbersRecord).notNull(),
    done: integer('done').notNull().default(0),
    findings: document('findings', spansDocument).notNull().default([]),
    /** Raised by each claim. Only the holder of the latest may save. */
    fence: integer('fence').notNull().default(0),
    /** Claims since the last progress. */
    attempts: integer('attempts').notNull().default(0),
    /** When a worker may next take it. Null once it has ended. */
    dueAt: instant('due_at'),
    error: text('error'),
    createdAt: instant('created_at').notNull(),
    finishedAt: instant('finished_at'),
  },
  (table) => [
    index('replays_by_cluster').on(table.clusterId, table.createdAt),
    index('replays_due').on(table.dueAt).where(isNotNull(table.dueAt)),
  ],
);

/** When retention next looks at a cluster. One that it has never seen has no row. */
export const housekeeping = pgTable('housekeeping', {
  clusterId: clusterReference().primaryKey(),
  dueAt: instant('due_at').notNull(),
});
