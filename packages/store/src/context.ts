import { and, eq, isNull, type SQL, sql } from 'drizzle-orm';
import type { Database } from './database/database.ts';
import { type Actor, auditEntries, clusters, type Labels } from './schema/index.ts';

/** Every query on behalf of an organisation takes one of these, and filters by it in SQL. */
export interface OrgContext {
  db: Database;
  orgId: string;
  actor: Actor;
  now: () => number;
  /** Limits the caller to the clusters that have all of these labels. */
  clusterLabels?: Labels;
  requestId?: string;
}

/** The context in which a worker acts for an organisation. */
export function systemContext({ db, now }: Pick<OrgContext, 'db' | 'now'>, orgId: string): OrgContext {
  return { db, now, orgId, actor: { type: 'system' } };
}

export function inTransaction<Result>(ctx: OrgContext, work: (tx: OrgContext) => Promise<Result>): Promise<Result> {
  return ctx.db.transaction((db) => work({ ...ctx, db }));
}

/** The condition on `clusters` that leaves only those that the caller may see. */
export function visibleClusters({ orgId, clusterLabels }: OrgContext): SQL | undefined {
  return and(eq(clusters.orgId, orgId), isNull(clusters.deletedAt), clusterLabels && hasLabels(clusterLabels));
}

export function hasLabels(labels: Labels): SQL {
  return sql`${clusters.labels} @> ${JSON.stringify(labels)}::text::jsonb`;
}

/** Call it in the transaction of the change itself. `details` must hold no secret. */
export async function audit(
  tx: OrgContext,
  action: `${string}.${string}`,
  { id, name }: { id: string; name?: string },
  details: Record<string, unknown> = {},
): Promise<void> {
  const { orgId, actor, requestId } = tx;
  await tx.db
    .insert(auditEntries)
    .values({ orgId, at: tx.now(), actor, action, target: { id, name }, details, requestId });
}
