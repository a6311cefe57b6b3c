import { isNotNull } from 'drizzle-orm';
import { index, pgTable, text, unique, uuid } from 'drizzle-orm/pg-core';
import { document, instant, searchableDocument } from './columns.ts';
import { actorRecord, textMapRecord, textsRecord } from './records.ts';
import { type Actor, clusters, type Labels, orgReference } from './tenancy.ts';

/** Findings that a team has accepted: in one cluster, or in every cluster that has some labels. */
export const exceptions = pgTable(
  'exceptions',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    name: text('name').notNull(),
    clusterId: uuid('cluster_id').references(() => clusters.id, { onDelete: 'cascade' }),
    labels: searchableDocument<Labels>('labels', textMapRecord),
    rule: text('rule').notNull(),
    nodes: document('nodes', textsRecord),
    /** The worst severity that is accepted. */
    severity: text('severity', { enum: ['critical', 'warning'] }).notNull(),
    reason: text('reason').notNull(),
    owner: text('owner').notNull(),
    endsAt: instant('ends_at'),
    /** Its end, until its clusters have been told to look again. */
    dueAt: instant('due_at'),
    createdAt: instant('created_at').notNull(),
    createdBy: document<Actor>('created_by', actorRecord).notNull(),
  },
  (table) => [
    unique('exceptions_by_name').on(table.orgId, table.name),
    index('exceptions_due').on(table.dueAt).where(isNotNull(table.dueAt)),
  ],
);
