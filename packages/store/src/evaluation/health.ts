import type { Diagnosis, Roster } from '@podpath/engine';
import { and, desc, eq, gt, lte, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { Batcher, LOOKUP_GAP_MS } from '../database/batcher.ts';
import { perDatabase } from '../database/database.ts';
import { found } from '../refusal.ts';
import { captures, diagnoses, evaluations, revisions, sourceHistory } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { evaluationDueAt, isUrgent } from './lease.ts';

export interface StoredHealth {
  diagnosis: Diagnosis | null;
  evaluatedAt: number | null;
  /** When the next evaluation is due. In the past while one is awaited. */
  dueAt: number | null;
}

export async function presentHealth(ctx: OrgContext, cluster: Cluster): Promise<StoredHealth> {
  const rows = await ctx.db
    .select({ diagnosis: evaluations.diagnosis, evaluatedAt: evaluations.evaluatedAt, dueAt: evaluationDueAt })
    .from(evaluations)
    .innerJoin(revisions, eq(revisions.clusterId, evaluations.clusterId))
    .where(eq(evaluations.clusterId, cluster.id));
  return found(rows, `cluster ${cluster.name}`);
}

export interface Progress {
  /** Raised by each report that calls for an evaluation. */
  revision: number;
  evaluatedRevision: number;
}

export async function evaluationProgress(ctx: OrgContext, cluster: Pick<Cluster, 'id' | 'name'>): Promise<Progress> {
  const rows = await ctx.db
    .select({ revision: revisions.revision, evaluatedRevision: evaluations.evaluatedRevision })
    .from(evaluations)
    .innerJoin(revisions, eq(revisions.clusterId, evaluations.clusterId))
    .where(eq(evaluations.clusterId, cluster.id));
  return found(rows, `cluster ${cluster.name}`);
}

/** Whether something that held at that time was unknown to the evaluation that the timeline has for it. */
async function wasCorrected(ctx: OrgContext, cluster: Cluster, at: number, evaluatedAt: number): Promise<boolean> {
  const late = await ctx.db
    .select({ at: sourceHistory.at })
    .from(sourceHistory)
    .where(and(eq(sourceHistory.clusterId, cluster.id), gt(sourceHistory.arrivedAt, at), lte(sourceHistory.at, at)))
    .limit(1);
  if (late.length > 0) return true;
  const [capture] = await ctx.db
    .select()
    .from(captures)
    .where(and(eq(captures.clusterId, cluster.id), lte(captures.at, at)))
    .orderBy(desc(captures.at))
    .limit(1);
  return capture !== undefined && capture.at >= evaluatedAt && capture.pendingRevision !== null;
}

/** What podpath concluded at a past time. Undefined if it concluded nothing, or has since learnt better. */
export async function pastHealth(
  ctx: OrgContext,
  cluster: Cluster,
  at: number,
): Promise<{ at: number; diagnosis: Diagnosis } | undefined> {
  const [row] = await ctx.db
    .select({ at: diagnoses.at, diagnosis: diagnoses.diagnosis })
    .from(diagnoses)
    .where(and(eq(diagnoses.clusterId, cluster.id), lte(diagnoses.at, at)))
    .orderBy(desc(diagnoses.at))
    .limit(1);
  return row && !(await wasCorrected(ctx, cluster, at, row.at)) ? row : undefined;
}

export interface StoredRoster {
  hash: string;
  roster: Roster;
  /** The cluster has a failure that has yet to be judged or confirmed. */
  isUrgent: boolean;
}

const WANTED_ROSTERS = sql`unnest(${sql.placeholder('ids')}::uuid[], ${sql.placeholder('knownHashes')}::text[])
  with ordinality wanted(id, known_hash, turn)`;

const rosterFinder = perDatabase((db) => {
  const { clusterId, rosterHash, roster } = evaluations;
  const ifChanged = sql<Roster | null>`case when ${rosterHash} <> wanted.known_hash then ${roster} end`;
  const query = db
    .select({ index: sql<number>`wanted.turn::int - 1`, hash: rosterHash, isUrgent, roster: ifChanged.mapWith(roster) })
    .from(evaluations)
    .innerJoin(WANTED_ROSTERS, eq(clusterId, sql`wanted.id`))
    .innerJoin(revisions, eq(revisions.clusterId, clusterId))
    .prepare('load_rosters');
  return new Batcher(LOOKUP_GAP_MS, async (wanted: { id: string; knownHash: string }[]) => {
    const rows = await query.execute({
      ids: wanted.map(({ id }) => id),
      knownHashes: wanted.map(({ knownHash }) => knownHash),
    });
    return wanted.map((_, index) => rows.find((row) => row.index === index));
  });
});

/** While the roster of `known` is current, it is not read again. */
export async function loadRoster(
  ctx: OrgContext,
  cluster: Cluster,
  known?: StoredRoster,
): Promise<StoredRoster | undefined> {
  const row = await rosterFinder(ctx.db).add({ id: cluster.id, knownHash: known?.hash ?? '' });
  const current = row?.hash && row.roster ? { hash: row.hash, roster: row.roster } : known;
  return current && { ...current, isUrgent: row?.isUrgent ?? false };
}
