// A source is a node's reporter, by the node's name, or the cluster reporter. `sources` and `last_seen` hold the
// present; `fact_history` and `source_history` hold every moment, as the latest row at or before it.
import { isNotNull } from 'drizzle-orm';
import { bigint, boolean, index, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { bytes, document, instant } from './columns.ts';
import { factRefRecord, gaugesRecord, manifestRecord, numberMapRecord, samplesRecord } from './records.ts';
import { clusterReference } from './tenancy.ts';

/** The cluster reporter's name as a source. No node can have it. */
export const CLUSTER_SOURCE = '';

export const chunks = pgTable(
  'chunks',
  {
    clusterId: clusterReference(),
    hash: text('hash').notNull(),
    fact: text('fact').notNull(),
    json: text('json').notNull(),
    /** False if the timeline has no words for any of its entries, and so need not read it. Null if not known. */
    described: boolean('described'),
    /** When a report last named it, to the hour. Retention must spare a chunk that was named within a day. */
    usedAt: instant('used_at').notNull(),
  },
  (table) => [primaryKey({ columns: [table.clusterId, table.hash] })],
);

export const sources = pgTable(
  'sources',
  {
    clusterId: clusterReference(),
    source: text('source').notNull(),
    manifest: document('manifest', manifestRecord).notNull(),
    /** When each fact last changed. */
    since: document('since', numberMapRecord).notNull(),
    /** The reporter process that it follows, and that process's last change. Null after a capture. */
    processId: text('process_id'),
    sequence: bigint('sequence', { mode: 'number' }).notNull(),
    processSince: instant('process_since').notNull(),
    changedAt: instant('changed_at').notNull(),
    /** The cluster's revision at its last change. */
    revision: bigint('revision', { mode: 'number' }).notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.clusterId, table.source] }),
    index('sources_by_revision').on(table.clusterId, table.revision),
  ],
);

/** The only row that a quiet report touches. It is narrow, and no changing column has an index. */
export const lastSeen = pgTable(
  'last_seen',
  {
    clusterId: clusterReference(),
    source: text('source').notNull(),
    at: instant('at').notNull(),
    /** Null after a capture. */
    processId: text('process_id'),
    digest: text('digest').notNull(),
    reporterVersion: text('reporter_version'),
    gauges: document('gauges', gaugesRecord),
    samples: document('samples', samplesRecord),
    remoteAddress: text('remote_address'),
    /** The number of tracked connections from which the node's table counts as nearly full. */
    conntrackMark: bigint('conntrack_mark', { mode: 'number' }),
    conntrackHigh: boolean('conntrack_high').notNull(),
  },
  (table) => [primaryKey({ columns: [table.clusterId, table.source] })],
);

/** A row may repeat the value before it: late reports leave such rows, to keep later moments as they were. */
export const factHistory = pgTable(
  'fact_history',
  {
    clusterId: clusterReference(),
    source: text('source').notNull(),
    fact: text('fact').notNull(),
    at: instant('at').notNull(),
    /** Null when the fact is gone. */
    ref: document('ref', factRefRecord),
  },
  (table) => [
    primaryKey({ columns: [table.clusterId, table.source, table.fact, table.at] }),
    index('fact_history_by_time').on(table.clusterId, table.at),
  ],
);

/** From this moment on the source is: reporting; silent; as a capture showed it; no longer part of the cluster. */
export type Presence = 'reporting' | 'silent' | 'captured' | 'ended';

/** One row for each stored change, and for each start and end of a silence. */
export const sourceHistory = pgTable(
  'source_history',
  {
    clusterId: clusterReference(),
    source: text('source').notNull(),
    at: instant('at').notNull(),
    presence: text('presence').$type<Presence>().notNull(),
    /** The change that it records, by which a repeat is recognised. */
    processId: text('process_id'),
    sequence: bigint('sequence', { mode: 'number' }),
    /** The source's whole state at this moment is known, so nothing that arrives later may alter it. */
    whole: boolean('whole').notNull(),
    gauges: document('gauges', gaugesRecord),
    remoteAddress: text('remote_address'),
    /** Set if the change arrived well after its time, so that evaluations in between did not know of it. */
    arrivedAt: instant('arrived_at'),
  },
  (table) => [
    primaryKey({ columns: [table.clusterId, table.source, table.at] }),
    index('source_history_by_change').on(table.clusterId, table.processId, table.sequence),
    index('source_history_by_time').on(table.clusterId, table.at),
    index('source_history_late').on(table.clusterId, table.arrivedAt).where(isNotNull(table.arrivedAt)),
  ],
);

export const captures = pgTable(
  'captures',
  {
    clusterId: clusterReference(),
    at: instant('at').notNull(),
    /** The cluster's revision when it was pushed. Null once it has been evaluated. */
    pendingRevision: bigint('pending_revision', { mode: 'number' }),
  },
  (table) => [primaryKey({ columns: [table.clusterId, table.at] })],
);

/** Loss and latency for one node and hour. A reporter that restarts within the hour leaves a row for each process. */
export const rollups = pgTable(
  'rollups',
  {
    clusterId: clusterReference(),
    hour: instant('hour').notNull(),
    node: text('node').notNull(),
    processId: text('process_id').notNull(),
    packed: bytes('packed').notNull(),
  },
  (table) => [primaryKey({ columns: [table.clusterId, table.hour, table.node, table.processId] })],
);

/** The periods in which some API process was taking reports. */
export const ingestSpans = pgTable('ingest_spans', {
  upSince: instant('up_since').primaryKey(),
  upUntil: instant('up_until').notNull(),
});
