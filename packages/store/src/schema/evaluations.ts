// A cluster's work record is two rows, so that ingest never waits for a worker, not even one frozen in mid-commit:
// ingest writes only `revisions`, and an evaluation commits only to `evaluations`.
import type { Severity, Status } from '@podpath/engine';
import { bigint, boolean, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { document, instant } from './columns.ts';
import { diagnosisDocument, memoryDocument, regressionsDocument, rosterDocument } from './documents.ts';
import { headlinesRecord } from './records.ts';
import { clusterReference } from './tenancy.ts';

export const revisions = pgTable('revisions', {
  clusterId: clusterReference().primaryKey(),
  /** Raised under this row's lock by whatever calls for an evaluation, so revisions commit in order. */
  revision: bigint('revision', { mode: 'number' }).notNull().default(0),
  /** When the oldest revision that still awaits evaluation was raised. */
  waitingSince: instant('waiting_since'),
  /** The latest revision that brought a failing probe. Until it has been evaluated, the cluster goes first. */
  alarmRevision: bigint('alarm_revision', { mode: 'number' }).notNull().default(0),
  /** Retention has removed what came before this. */
  keptSince: instant('kept_since'),
  /** What the hourly summaries last showed, for the rules. */
  regressions: document('regressions', regressionsDocument).notNull().default([]),
});

/** A finding in brief, for lists and metrics. */
export interface Headline {
  rule: string;
  severity: Severity;
  summary: string;
  /** Of its impact. A diagnosis that an older release stored lacks these. */
  affectedNodes?: number;
  failingPaths?: number;
}

export const evaluations = pgTable('evaluations', {
  clusterId: clusterReference().primaryKey(),
  evaluatedRevision: bigint('evaluated_revision', { mode: 'number' }).notNull().default(0),
  /** When time alone calls for the next evaluation. */
  dueAt: instant('due_at'),
  /** Raised by each claim. Only the holder of the latest may commit. */
  fence: bigint('fence', { mode: 'number' }).notNull().default(0),
  leasedUntil: instant('leased_until'),
  /** The worker process that took it last, and so has its state in memory. */
  workerId: text('worker_id'),
  /** A failure is being confirmed, so the next evaluation may open an incident, and goes first. */
  isConfirming: boolean('is_confirming').notNull().default(false),
  /** The moment that was judged: for a capture, its own time. */
  evaluatedAt: instant('evaluated_at'),
  status: text('status').$type<Status>().notNull().default('unknown'),
  headlines: document<Headline[]>('headlines', headlinesRecord).notNull().default([]),
  nodeCount: integer('node_count').notNull().default(0),
  /** As the last evaluation saw them, so that a list need not visit every node. */
  reportingNodes: integer('heard_nodes'),
  lastReportAt: instant('heard_at'),
  diagnosis: document('diagnosis', diagnosisDocument),
  diagnosisHash: text('diagnosis_hash'),
  /** The engine's own notes, from one evaluation to the next. */
  memory: document('memory', memoryDocument),
  /** What probe plans are made from. */
  roster: document('roster', rosterDocument),
  rosterHash: text('roster_hash'),
  /** The fence of the last evaluation that wrote epochs, by which a cache of them knows that it is current. */
  epochsVersion: bigint('epochs_version', { mode: 'number' }).notNull().default(0),
  /** The `epochsVersion` that the stored upgrades are of. It lags where a release that stored none wrote the epochs. */
  upgradesVersion: bigint('upgrades_version', { mode: 'number' }).notNull().default(0),
  /** When time alone may change an upgrade's verdict. */
  upgradesDueAt: instant('upgrades_due_at'),
});

/** The timeline: a row whenever the diagnosis changes, and one for each capture. */
export const diagnoses = pgTable(
  'diagnoses',
  {
    clusterId: clusterReference(),
    at: instant('at').notNull(),
    status: text('status').$type<Status>().notNull(),
    diagnosis: document('diagnosis', diagnosisDocument).notNull(),
  },
  (table) => [primaryKey({ columns: [table.clusterId, table.at] })],
);
