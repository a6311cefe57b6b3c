import { and, eq, gte, lt } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import type { ClusterId } from '../history/epochs.ts';
import type { Incident } from '../incidents/events.ts';
import { incidents } from '../schema/index.ts';
import type { Period } from './statuses.ts';

export type IncidentTimes = Pick<
  Incident,
  'rule' | 'severity' | 'openedAt' | 'acknowledgedAt' | 'resolvedAt' | 'closedAs'
>;

/** An incident belongs to the period in which it opened, so that two periods never count it twice. */
export function incidentsOpenedIn(ctx: OrgContext, { id }: ClusterId, { from, to }: Period): Promise<IncidentTimes[]> {
  const { rule, severity, openedAt, acknowledgedAt, resolvedAt, closedAs } = incidents;
  return ctx.db
    .select({ rule, severity, openedAt, acknowledgedAt, resolvedAt, closedAs })
    .from(incidents)
    .where(and(eq(incidents.clusterId, id), gte(openedAt, from), lt(openedAt, to)));
}
