// What availability reports need once the timeline of diagnoses has been pruned. It is kept as long as the summaries.
import type { Status } from '@podpath/engine';
import { boolean, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { instant } from './columns.ts';
import { clusterReference } from './tenancy.ts';

export const statusChanges = pgTable(
  'status_changes',
  {
    clusterId: clusterReference(),
    at: instant('at').notNull(),
    status: text('status').$type<Status>().notNull(),
    /** A capture is one look, so its status does not last until the next change. */
    isCapture: boolean('is_capture').notNull(),
  },
  (table) => [primaryKey({ columns: [table.clusterId, table.at] })],
);

/** The times for which a cluster's evaluation was overdue, so that its last status proves nothing. */
export const unwatchedSpans = pgTable(
  'unwatched_spans',
  {
    clusterId: clusterReference(),
    from: instant('from_time').notNull(),
    to: instant('to_time').notNull(),
  },
  (table) => [primaryKey({ columns: [table.clusterId, table.from] })],
);
