import { and, desc, eq, isNull } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import type { OrgContext } from '../context.ts';
import { conversations, incidents } from '../schema/index.ts';
import type { Incident } from './events.ts';

export interface Recurrence {
  id: string;
  openedAt: number;
  /** The fault came back before the resolution was announced, so the alerts that link to the old incident still stand. */
  sameAlert: boolean;
}

/** The open incident in which the fault of a resolved one has come back: the same rule, on any of the same nodes. */
export async function recurrenceOf({ db }: OrgContext, incident: Incident): Promise<Recurrence | undefined> {
  if (incident.resolvedAt === null) return undefined;
  const announced = alias(incidents, 'announced');
  const open = await db
    .select({
      id: incidents.id,
      openedAt: incidents.openedAt,
      finding: incidents.finding,
      alertSince: announced.openedAt,
    })
    .from(incidents)
    .leftJoin(conversations, eq(conversations.latestIncidentId, incidents.id))
    .leftJoin(announced, eq(announced.id, conversations.id))
    .where(
      and(eq(incidents.clusterId, incident.clusterId), eq(incidents.rule, incident.rule), isNull(incidents.resolvedAt)),
    )
    .orderBy(desc(incidents.openedAt));
  const nodes = new Set(incident.finding.nodes);
  const live = open.find(({ finding }) => nodes.size === 0 || finding.nodes.some((node) => nodes.has(node)));
  if (!live) return undefined;
  return {
    id: live.id,
    openedAt: live.openedAt,
    sameAlert: live.alertSince !== null && live.alertSince <= incident.openedAt,
  };
}
