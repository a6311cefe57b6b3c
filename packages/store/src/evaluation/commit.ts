import { createHash } from 'node:crypto';
import type { Blame, Diagnosis, Evaluation, RevisedBlame, Transition } from '@podpath/engine';
import { and, eq, sql } from 'drizzle-orm';
import { inTransaction, type OrgContext } from '../context.ts';
import { onlyRow, sqlTime } from '../database/sql.ts';
import { blameColumns, reviseBlame } from '../history/blame.ts';
import { type EpochWrites, writeEpochs } from '../history/epochs.ts';
import { type UpgradeWrites, writeUpgrades } from '../history/upgrades.ts';
import { type NewEvent, recordEvents } from '../incidents/events.ts';
import { closingColumns } from '../incidents/history.ts';
import { captures, clusters, diagnoses, evaluations, incidents, revisions } from '../schema/index.ts';
import { isHeld, type Lease, type PendingCapture } from './lease.ts';
import type { Heard } from './overview.ts';

/** An incident keeps the blame that it has, unless a transition brings another. Blame names a new one by its id. */
export type BlamedTransition = Transition & { id?: string; blame?: Blame };

/** An evaluation that becomes the cluster's present health, and moves its incidents. */
export interface Judgement extends Omit<Evaluation, 'roster'> {
  at: number;
  /** These three stay as they were while the cluster is over a limit. */
  roster?: Evaluation['roster'];
  nodeCount?: number;
  heard?: Heard;
  transitions: BlamedTransition[];
}

export interface Outcome {
  judgement?: Judgement;
  /** The capture that was evaluated. One that arrived after newer state has a diagnosis, and no judgement. */
  capture?: PendingCapture & { diagnosis: Diagnosis };
  /** Absent if they have not changed. */
  epochs?: EpochWrites;
  /** Absent if nothing called for a review. */
  upgrades?: UpgradeWrites;
  revisedBlame?: RevisedBlame[];
}

function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('base64url');
}

/** The engine hands over the same roster until it changes, and one of 5,000 nodes is a megabyte of JSON. */
const rosterHashes = new WeakMap<object, string>();

function hashOfRoster(roster: object): string {
  const hash = rosterHashes.get(roster) ?? hashOf(roster);
  rosterHashes.set(roster, hash);
  return hash;
}

/** The two large documents are written only when they differ. */
function judgedColumns(lease: Lease, judgement: Judgement): Partial<typeof evaluations.$inferInsert> {
  const { at, diagnosis, roster, memory, nodeCount, nextDueAt, heard, isConfirming } = judgement;
  const diagnosisHash = hashOf(diagnosis);
  const rosterHash = roster ? hashOfRoster(roster) : lease.rosterHash;
  const headlines = diagnosis.findings
    .filter(({ accepted }) => !accepted)
    .map(({ rule, severity, summary, impact }) => ({
      rule,
      severity,
      summary,
      affectedNodes: impact.nodes.length,
      failingPaths: impact.failingPaths,
    }));
  return {
    evaluatedAt: at,
    dueAt: nextDueAt ?? null,
    memory,
    nodeCount,
    ...heard,
    isConfirming,
    ...(diagnosisHash !== lease.diagnosisHash && { diagnosis, diagnosisHash, status: diagnosis.status, headlines }),
    ...(rosterHash !== lease.rosterHash && { roster, rosterHash }),
  };
}

async function applyTransition(
  tx: OrgContext,
  clusterId: string,
  at: number,
  transition: BlamedTransition,
): Promise<NewEvent> {
  const blame = blameColumns(transition.blame);
  if (transition.type === 'resolved') {
    const resolvedAt = sql`greatest(${incidents.openedAt}, ${sqlTime(at)})`;
    const rows = await tx.db
      .update(incidents)
      .set({
        ...blame,
        ...(await closingColumns(tx, transition.id)),
        resolvedAt,
        closedAs: transition.closedAs,
        updatedAt: resolvedAt,
      })
      .where(eq(incidents.id, transition.id))
      .returning();
    return { type: 'incident.resolved', incident: onlyRow(rows) };
  }
  const { finding, tracking } = transition;
  const values = { finding, tracking, ...blame, rule: finding.rule, severity: finding.severity, updatedAt: at };
  if (transition.type === 'opened') {
    const rows = await tx.db
      .insert(incidents)
      .values({ ...values, id: transition.id, orgId: tx.orgId, clusterId, openedAt: at })
      .returning();
    return { type: 'incident.opened', incident: onlyRow(rows) };
  }
  const rows = await tx.db.update(incidents).set(values).where(eq(incidents.id, transition.id)).returning();
  return { type: 'incident.updated', incident: onlyRow(rows), notify: transition.notify };
}

async function addToTimeline(tx: OrgContext, clusterId: string, at: number, diagnosis: Diagnosis): Promise<void> {
  const row = { status: diagnosis.status, diagnosis };
  await tx.db
    .insert(diagnoses)
    .values({ clusterId, at, ...row })
    .onConflictDoUpdate({ target: [diagnoses.clusterId, diagnoses.at], set: row });
}

/** A capture that was pushed again meanwhile stays pending. */
async function settleCapture(tx: OrgContext, { clusterId, at, pendingRevision }: PendingCapture): Promise<void> {
  await tx.db
    .update(captures)
    .set({ pendingRevision: null })
    .where(
      and(eq(captures.clusterId, clusterId), eq(captures.at, at), eq(captures.pendingRevision, pendingRevision ?? 0)),
    );
}

/**
 * Commits the diagnosis, the incidents, their events, the epochs, the upgrades and the next due time together, and frees the lease.
 * Returns when the cluster is next due. If the lease has passed to another worker, nothing is written.
 */
export function commitEvaluation(lease: Lease, outcome: Outcome): Promise<number | undefined> {
  const { cluster } = lease;
  const { judgement, capture, epochs, upgrades, revisedBlame = [] } = outcome;
  const epochsVersion = epochs ? lease.fence : lease.epochsVersion;
  const reviewed = upgrades && { upgradesVersion: epochsVersion, upgradesDueAt: upgrades.dueAt ?? null };
  const judged = judgement && judgedColumns(lease, judgement);
  // More captures may be waiting, so only a run that finds none catches up with the revision.
  const progress = capture ? {} : { evaluatedRevision: lease.revision, dueAt: null, isConfirming: false };
  return inTransaction(lease.ctx, async (tx) => {
    const [work] = await tx.db
      .update(evaluations)
      .set({ ...progress, ...judged, ...reviewed, epochsVersion, leasedUntil: null })
      .from(revisions)
      .where(and(isHeld(lease), eq(revisions.clusterId, cluster.id)))
      .returning({ dueAt: evaluations.dueAt, evaluated: evaluations.evaluatedRevision, revision: revisions.revision });
    if (!work) return undefined;
    const events: NewEvent[] = [];
    if (judgement) {
      for (const transition of judgement.transitions)
        events.push(await applyTransition(tx, cluster.id, judgement.at, transition));
    }
    if (epochs) await writeEpochs(tx, cluster, epochs);
    if (upgrades) await writeUpgrades(tx, cluster, upgrades);
    events.push(...(await reviseBlame(tx, revisedBlame)));
    if (events.length > 0) {
      // The cluster may have been renamed or relabelled while it was evaluated.
      const current = onlyRow(await tx.db.select().from(clusters).where(eq(clusters.id, cluster.id)));
      await recordEvents(tx, current, judgement?.at ?? tx.now(), events);
    }
    if (capture) {
      await addToTimeline(tx, cluster.id, capture.at, capture.diagnosis);
      await settleCapture(tx, capture);
    } else if (judgement && judged?.diagnosis) {
      await addToTimeline(tx, cluster.id, judgement.at, judgement.diagnosis);
    }
    return work.revision > work.evaluated ? tx.now() : (work.dueAt ?? undefined);
  });
}
