import type { IncidentMemory, OpenIncident, Regression } from '@podpath/engine';
import { and, eq, gt, isNotNull, isNull, lte, not, or, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { sqlTime } from '../database/sql.ts';
import { captures, evaluations, incidents, revisions } from '../schema/index.ts';
import { type Cluster, clusterOfJob } from '../tenancy/clusters.ts';

/** A dead holder's work resumes after this long. A live one renews, and one that thaws too late is fenced out. */
export const LEASE_MS = 20_000;

type Access = Pick<OrgContext, 'db' | 'now'>;

/** The right to evaluate one cluster, and what the last evaluation left. */
export interface Lease {
  ctx: OrgContext;
  cluster: Cluster;
  fence: number;
  /** The cluster's revision when the lease was taken. */
  revision: number;
  /** Differs after a restart of Postgres, or a failover. */
  serverStartedAt: string;
  /** When this evaluation became due. */
  dueAt: number | null;
  evaluatedAt: number | null;
  memory: IncidentMemory | null;
  diagnosisHash: string | null;
  rosterHash: string | null;
  epochsVersion: number;
  upgradesVersion: number;
  upgradesDueAt: number | null;
  regressions: Regression[];
  /** A capture that is pushed later raises the revision, and so calls for another evaluation. */
  hasPendingCapture: boolean;
}

export type PendingCapture = typeof captures.$inferSelect;

function isPendingCaptureOf(clusterId: string): SQL | undefined {
  return and(eq(captures.clusterId, clusterId), isNotNull(captures.pendingRevision));
}

const hasNews = gt(revisions.revision, evaluations.evaluatedRevision);

/** A cluster that changes faster than it is evaluated always has news, but none older than its last evaluation. */
const newsSince = sql`case when ${hasNews} then greatest(${revisions.waitingSince}, ${evaluations.evaluatedAt}) end`;

/** When the cluster's next evaluation is, or was, due. The query must join `revisions` and `evaluations`. */
export const evaluationDueAt: SQL<number | null> = sql`least(${newsSince}, ${evaluations.dueAt})`.mapWith(
  evaluations.dueAt,
);

/** It has a failure that has yet to be judged or confirmed. The query must join `revisions` and `evaluations`. */
export const isUrgent = sql<boolean>`(${revisions.alarmRevision} > ${evaluations.evaluatedRevision} or ${evaluations.isConfirming})`;

/**
 * A cluster waits for the worker that has it in memory for about as long as another would take to load it: half a
 * second, and a millisecond for each node. So a worker that is busy or gone loses its clusters to those that are not.
 */
function isKeptForAnother(workerId: string, now: number): SQL {
  const patience = sql`least(500 + ${evaluations.nodeCount}, 5000) * interval '1 millisecond'`;
  return sql`coalesce(${evaluations.workerId} <> ${workerId} and ${evaluationDueAt} + ${patience} > ${sqlTime(now)}, false)`;
}

function isClaimable(now: number): SQL | undefined {
  return and(
    or(hasNews, lte(evaluations.dueAt, now)),
    or(isNull(evaluations.leasedUntil), lte(evaluations.leasedUntil, now)),
  );
}

/** All that calls for an evaluation is news that may wait. A second's slack allows for the API's clock being ahead. */
function mayStillWait(now: number): SQL {
  return sql`coalesce(least(${revisions.waitingSince}, ${evaluations.dueAt}) > ${sqlTime(now + 1000)}, false)`;
}

export interface DueEvaluation {
  key: string;
  dueAt: number;
  /** It has a failure that has yet to be judged or confirmed. */
  isUrgent: boolean;
  /** The worker that took it last. */
  workerId: string | null;
}

/** Longest due first. */
export async function dueEvaluations(
  { db, now }: Access,
  limit: number,
  only?: { urgent: true } | { clusterId: string },
): Promise<DueEvaluation[]> {
  const filter = only && ('urgent' in only ? isUrgent : eq(evaluations.clusterId, only.clusterId));
  const rows = await db
    .select({ key: evaluations.clusterId, dueAt: evaluationDueAt, isUrgent, workerId: evaluations.workerId })
    .from(evaluations)
    .innerJoin(revisions, eq(revisions.clusterId, evaluations.clusterId))
    .where(and(isClaimable(now()), not(mayStillWait(now())), filter))
    .orderBy(evaluationDueAt)
    .limit(limit);
  return rows.map((row) => ({ ...row, dueAt: row.dueAt ?? now() }));
}

/** Undefined if nothing is due, or another worker has it or is given a moment to take it. */
export async function claimEvaluation(
  access: Access,
  clusterId: string,
  workerId?: string,
): Promise<Lease | undefined> {
  const { db, now } = access;
  const { fence, evaluatedAt, memory, diagnosisHash, rosterHash, epochsVersion } = evaluations;
  const { revision, regressions } = revisions;
  const serverStartedAt = sql<string>`pg_postmaster_start_time()::text`;
  const [claim] = await db
    .update(evaluations)
    .set({ fence: sql`${fence} + 1`, leasedUntil: now() + LEASE_MS, workerId: workerId ?? null })
    .from(revisions)
    .where(
      and(
        eq(evaluations.clusterId, clusterId),
        eq(revisions.clusterId, clusterId),
        isClaimable(now()),
        workerId ? not(isKeptForAnother(workerId, now())) : undefined,
      ),
    )
    .returning({
      fence,
      dueAt: evaluationDueAt,
      evaluatedAt,
      memory,
      diagnosisHash,
      rosterHash,
      epochsVersion,
      upgradesVersion: evaluations.upgradesVersion,
      upgradesDueAt: evaluations.upgradesDueAt,
      revision,
      regressions,
      serverStartedAt,
      hasPendingCapture: sql<boolean>`exists (select from ${captures} where ${isPendingCaptureOf(clusterId)})`,
    });
  const owner = claim && (await clusterOfJob(access, clusterId));
  return claim && owner && { ...claim, ...owner };
}

export function isHeld({ cluster, fence }: Lease): SQL | undefined {
  return and(eq(evaluations.clusterId, cluster.id), eq(evaluations.fence, fence), isNotNull(evaluations.leasedUntil));
}

/** Moves the end of the lease: forward to renew it, or to the time at which a failed evaluation may be tried again. */
export async function holdLeaseFor(lease: Lease, ms: number): Promise<void> {
  const { db, now } = lease.ctx;
  await db
    .update(evaluations)
    .set({ leasedUntil: now() + ms })
    .where(isHeld(lease));
}

export async function oldestPendingCapture({
  ctx,
  cluster,
}: Pick<Lease, 'ctx' | 'cluster'>): Promise<PendingCapture | undefined> {
  const [capture] = await ctx.db
    .select()
    .from(captures)
    .where(isPendingCaptureOf(cluster.id))
    .orderBy(captures.at)
    .limit(1);
  return capture;
}

export function openIncidents({ ctx, cluster }: Lease): Promise<OpenIncident[]> {
  return ctx.db
    .select({ id: incidents.id, finding: incidents.finding, tracking: incidents.tracking })
    .from(incidents)
    .where(and(eq(incidents.clusterId, cluster.id), isNull(incidents.resolvedAt)))
    .orderBy(incidents.openedAt, incidents.id);
}
