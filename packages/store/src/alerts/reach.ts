// A key that is limited by label sees only the channels and silences that select by those labels too.
import { and, type Column, eq, not, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import type { channels, Labels, silences } from '../schema/index.ts';
import { checkWithinReach } from '../tenancy/clusters.ts';

export function containsLabels(document: Column | SQL, labels: Labels): SQL {
  return sql`${document} @> ${JSON.stringify(labels)}::text::jsonb`;
}

export function selectsWithinReach({ clusterLabels }: OrgContext, selector: Column): SQL | undefined {
  return clusterLabels && containsLabels(sql`coalesce(${selector} -> 'labels', '{}')`, clusterLabels);
}

/** So that an empty list is not taken to mean that there are none. */
export async function countOutOfReach(
  ctx: OrgContext,
  table: typeof channels | typeof silences,
  selector: Column,
  condition?: SQL,
): Promise<number> {
  const isSeen = selectsWithinReach(ctx, selector);
  return isSeen ? ctx.db.$count(table, and(eq(table.orgId, ctx.orgId), not(isSeen), condition)) : 0;
}

/** What a caller who is limited by label makes gets those labels too, so that it reaches only that caller's clusters. */
export function labelsWithinReach(ctx: OrgContext, wanted: Labels | undefined): Labels {
  const labels = { ...ctx.clusterLabels, ...wanted };
  checkWithinReach(ctx, labels);
  return labels;
}
