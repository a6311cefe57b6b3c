import { isNotNull } from 'drizzle-orm';
import { index, json, jsonb, pgTable, text, unique, uuid } from 'drizzle-orm/pg-core';
import { instant } from './columns.ts';
import { type Actor, clusters, type Labels, orgReference } from './tenancy.ts';

/** Findings that a team has accepted: in one cluster, or in every cluster that has some labels. */
export const exceptions = pgTable(
  'exceptions',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    name: text('name').notNull(),
    clusterId: uuid('cluster_id').references(() => clusters.id, { onDelete: 'cascade' }),
    labels: jsonb('labels').$type<Labels>(),
    rule: text('rule').notNull(),
    nodes: json('nodes').$type<string[]>(),
    /** The worst severity that is accepted. */
    severity: text('severity', { enum: ['critical', 'warning'] }).notNull(),
    reason: text('reason').notNull(),
    owner: text('owner').notNull(),
    endsAt: instant('ends_at'),
    /** Its end, until its clusters have been told to look again. */
    dueAt: instant('due_at'),
    createdAt: instant('created_at').notNull(),
    createdBy: json('created_by').$type<Actor>().notNull(),
  },
  (table) => [
    unique('exceptions_by_name').on(table.orgId, table.name),
    index('exceptions_due').on(table.dueAt).where(isNotNull(table.dueAt)),
  ],
);
