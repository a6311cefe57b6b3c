// A key that is limited by label sees only the channels and silences that select by those labels too.
import { type Column, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import type { Labels } from '../schema/index.ts';

export function containsLabels(document: Column | SQL, labels: Labels): SQL {
  return sql`${document} @> ${JSON.stringify(labels)}::text::jsonb`;
}

export function selectsWithinReach({ clusterLabels }: OrgContext, selector: Column): SQL | undefined {
  return clusterLabels && containsLabels(sql`coalesce(${selector} -> 'labels', '{}')`, clusterLabels);
}
