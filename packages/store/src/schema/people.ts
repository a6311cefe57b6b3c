import { index, integer, pgTable, text, uuid } from 'drizzle-orm/pg-core';
import { document, instant, searchableDocument } from './columns.ts';
import { grantsRecord, ROLES, textMapRecord, textsRecord } from './records.ts';
import { type Labels, orgReference, type Role } from './tenancy.ts';

/** What the members of one of the provider's groups may do. */
export interface GroupGrant {
  group: string;
  role: Role;
  clusterLabels?: Labels;
}

/** An organisation's OpenID provider. A change replaces the row, and so ends the sessions that it granted. */
export const providers = pgTable('providers', {
  id: uuid('id').primaryKey().defaultRandom(),
  orgId: orgReference().unique(),
  /** What people type to choose their organisation, before podpath knows who they are. */
  name: text('name').notNull().unique(),
  issuer: text('issuer').notNull(),
  clientId: text('client_id').notNull(),
  /** The encrypted client secret, which is empty for a public client. */
  sealed: text('sealed').notNull(),
  scopes: document('scopes', textsRecord).notNull(),
  groupsClaim: text('groups_claim').notNull(),
  groups: document<GroupGrant[]>('groups', grantsRecord).notNull(),
  sessionSeconds: integer('session_seconds').notNull(),
});

export const sessions = pgTable(
  'sessions',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    providerId: uuid('provider_id')
      .notNull()
      .references(() => providers.id, { onDelete: 'cascade' }),
    /** The provider's id of the person, which stays the same when their name changes. */
    subject: text('subject').notNull(),
    name: text('name').notNull(),
    role: text('role', { enum: ROLES }).notNull(),
    clusterLabels: searchableDocument<Labels>('cluster_labels', textMapRecord),
    client: text('client', { enum: ['browser', 'cli'] }).notNull(),
    /** Null until the command line has claimed the session. */
    hash: text('hash').unique(),
    /** Of the one-time proof with which the command line claims it. */
    claimHash: text('claim_hash').unique(),
    createdAt: instant('created_at').notNull(),
    expiresAt: instant('expires_at').notNull(),
    lastUsedAt: instant('last_used_at'),
  },
  (table) => [index('sessions_by_org').on(table.orgId, table.createdAt)],
);
