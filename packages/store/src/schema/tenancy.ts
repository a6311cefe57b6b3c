import type { LossLimits } from '@podpath/snapshot/wire';
import { isNull } from 'drizzle-orm';
import { bigint, boolean, index, pgTable, text, uniqueIndex, uuid } from 'drizzle-orm/pg-core';
import { document, instant, searchableDocument } from './columns.ts';
import { actorRecord, detailsRecord, namedRecord, numberMapRecord, ROLES, textMapRecord } from './records.ts';

export type Labels = Record<string, string>;

export type Role = (typeof ROLES)[number];

/** Who made a change: an API key, a person, or the operator, by key or with access to the database. */
export interface Actor {
  type: 'key' | 'person' | 'operator' | 'system';
  id?: string;
  name?: string;
}

/** The grace periods that a cluster sets for itself. */
export interface GraceOverrides {
  confirmSeconds?: number;
  joiningSeconds?: number;
  silentSeconds?: number;
}

export const orgs = pgTable('orgs', {
  id: uuid('id').primaryKey().defaultRandom(),
  name: text('name').notNull(),
  /** True for the organisation that the first start made, and null for every other. */
  isFirst: boolean('is_first').unique(),
  createdAt: instant('created_at').notNull(),
});

export const orgReference = () =>
  uuid('org_id')
    .notNull()
    .references(() => orgs.id, { onDelete: 'cascade' });

export const apiKeys = pgTable(
  'api_keys',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    name: text('name').notNull(),
    role: text('role', { enum: ROLES }).notNull(),
    /** The key sees only the clusters that have all of these labels. */
    clusterLabels: searchableDocument<Labels>('cluster_labels', textMapRecord),
    hash: text('hash').notNull().unique(),
    /** The first few characters, to tell keys apart. Null for a secret that podpath did not make. */
    hint: text('hint'),
    fromSettings: boolean('from_settings').notNull().default(false),
    createdAt: instant('created_at').notNull(),
    expiresAt: instant('expires_at'),
    lastUsedAt: instant('last_used_at'),
    revokedAt: instant('revoked_at'),
  },
  (table) => [index('api_keys_by_org').on(table.orgId, table.createdAt)],
);

export const clusters = pgTable(
  'clusters',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    name: text('name').notNull(),
    labels: searchableDocument<Labels>('labels', textMapRecord).notNull(),
    grace: document<GraceOverrides>('grace', numberMapRecord).notNull().default({}),
    lossLimits: document<Partial<LossLimits>>('loss_limits', numberMapRecord).notNull().default({}),
    /** The UID of its `kube-system` namespace, from the first report that had one. */
    uid: text('uid'),
    /** What the operators' kubeconfig calls the cluster. The commands of its fixes name it. */
    kubectlContext: text('kubectl_context'),
    probeKey: text('probe_key').notNull(),
    createdAt: instant('created_at').notNull(),
    /** A deleted cluster stays, unseen and with its id for a name, until its history has been removed. */
    deletedAt: instant('deleted_at'),
    /** Roughly what its facts and their history take in the database. Ingest adds to it, and retention counts afresh. */
    storedBytes: bigint('stored_bytes', { mode: 'number' }).notNull().default(0),
    /** Its organisation is over the limit of storage, so its changes are being refused. */
    isStorageFull: boolean('is_storage_full').notNull().default(false),
    /** An archived cluster keeps its history and is found by its id alone, so that another may take its name. */
    archivedAt: instant('archived_at'),
  },
  (table) => [uniqueIndex('clusters_in_use_by_name').on(table.orgId, table.name).where(isNull(table.archivedAt))],
);

export const clusterReference = () =>
  uuid('cluster_id')
    .notNull()
    .references(() => clusters.id, { onDelete: 'cascade' });

export const clusterTokens = pgTable(
  'cluster_tokens',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    clusterId: clusterReference(),
    hash: text('hash').notNull().unique(),
    hint: text('hint'),
    createdAt: instant('created_at').notNull(),
    expiresAt: instant('expires_at'),
    lastUsedAt: instant('last_used_at'),
  },
  (table) => [index('cluster_tokens_by_cluster').on(table.clusterId)],
);

export const auditEntries = pgTable(
  'audit_entries',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    at: instant('at').notNull(),
    actor: document<Actor>('actor', actorRecord).notNull(),
    /** Such as `cluster.created`. */
    action: text('action').notNull(),
    target: document('target', namedRecord).notNull(),
    details: document('details', detailsRecord).notNull(),
    requestId: text('request_id'),
  },
  (table) => [index('audit_entries_by_org').on(table.orgId, table.at)],
);
