import { bigint, index, pgTable, text, uuid } from 'drizzle-orm/pg-core';
import { document, instant } from './columns.ts';
import { incidents } from './incidents.ts';
import { actorRecord } from './records.ts';
import { type Actor, orgReference } from './tenancy.ts';

export const REMARK_TYPES = ['incident.acknowledged', 'incident.unacknowledged', 'incident.noted'] as const;

/** What people did and said about an incident. A remark is kept for as long as its incident. */
export const incidentRemarks = pgTable(
  'incident_remarks',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    /** Orders the remarks of one millisecond. */
    position: bigint('position', { mode: 'number' }).notNull().generatedAlwaysAsIdentity(),
    orgId: orgReference(),
    incidentId: uuid('incident_id')
      .notNull()
      .references(() => incidents.id, { onDelete: 'cascade' }),
    at: instant('at').notNull(),
    type: text('type', { enum: REMARK_TYPES }).notNull(),
    actor: document<Actor>('actor', actorRecord).notNull(),
    note: text('note'),
  },
  (table) => [index('incident_remarks_by_incident').on(table.incidentId, table.at)],
);
