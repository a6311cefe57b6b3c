import type { Finding } from '@podpath/engine';
import { isNull } from 'drizzle-orm';
import { bigint, boolean, index, pgTable, text, uuid } from 'drizzle-orm/pg-core';
import { document, instant } from './columns.ts';
import { blameDocument, findingDocument, trackingDocument } from './documents.ts';
import { actorRecord, identityRecord } from './records.ts';
import { type Actor, clusterReference, type Labels, orgReference } from './tenancy.ts';

/** Why an incident ended although its fault was not mended. */
export const CLOSINGS = ['accepted', 'cluster-archived'] as const;

export const incidents = pgTable(
  'incidents',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    orgId: orgReference(),
    clusterId: clusterReference(),
    /** The finding's, repeated for filters. */
    rule: text('rule').notNull(),
    severity: text('severity').$type<Finding['severity']>().notNull(),
    finding: document('finding', findingDocument).notNull(),
    /** The engine's own notes, by which it knows the incident again. */
    tracking: document('tracking', trackingDocument).notNull(),
    blame: document('blame', blameDocument),
    /** The blame's, repeated for filters. */
    upgradeId: text('upgrade_id'),
    openedAt: instant('opened_at').notNull(),
    updatedAt: instant('updated_at').notNull(),
    resolvedAt: instant('resolved_at'),
    closedAs: text('closed_as', { enum: CLOSINGS }),
    acknowledgedAt: instant('acknowledged_at'),
    acknowledgedBy: document<Actor>('acknowledged_by', actorRecord),
  },
  (table) => [
    index('incidents_by_org').on(table.orgId, table.openedAt),
    index('incidents_by_cluster').on(table.clusterId, table.openedAt),
    index('incidents_by_end').on(table.clusterId, table.resolvedAt),
    index('incidents_open').on(table.clusterId).where(isNull(table.resolvedAt)),
  ],
);

export const INCIDENT_EVENT_TYPES = [
  'incident.opened',
  'incident.updated',
  'incident.acknowledged',
  'incident.resolved',
] as const;

export interface ClusterIdentity {
  id: string;
  name: string;
  labels: Labels;
}

/** The outbox of `notify`. An event holds all that an alert needs, so it outlives a deleted cluster. */
export const incidentEvents = pgTable(
  'incident_events',
  {
    id: uuid('id').primaryKey().defaultRandom(),
    /** Orders the events of one incident. Across incidents, positions may commit out of order. */
    position: bigint('position', { mode: 'number' }).notNull().generatedAlwaysAsIdentity(),
    orgId: orgReference(),
    incidentId: uuid('incident_id').notNull(),
    type: text('type', { enum: INCIDENT_EVENT_TYPES }).notNull(),
    cluster: document<ClusterIdentity>('cluster', identityRecord).notNull(),
    finding: document('finding', findingDocument).notNull(),
    blame: document('blame', blameDocument),
    openedAt: instant('opened_at').notNull(),
    /** False for an update that is not worth a message of its own. */
    notify: boolean('notify').notNull().default(true),
    /** As of this event. An `incident.acknowledged` without it takes the acknowledgement back. */
    acknowledged: boolean('acknowledged').notNull().default(false),
    /** The incident resolved because its cluster was deleted, not because the fault was mended. */
    clusterDeleted: boolean('cluster_deleted').notNull().default(false),
    closedAs: text('closed_as', { enum: CLOSINGS }),
    /** When it happened in the cluster. For a capture, that may be long before `createdAt`. */
    at: instant('at').notNull(),
    createdAt: instant('created_at').notNull(),
    /** Null until `notify` has turned it into deliveries. */
    routedAt: instant('routed_at'),
  },
  (table) => [
    index('incident_events_by_incident').on(table.incidentId, table.position),
    index('incident_events_unrouted').on(table.orgId, table.position).where(isNull(table.routedAt)),
  ],
);
