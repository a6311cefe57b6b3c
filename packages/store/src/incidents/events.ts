import type { OrgContext } from '../context.ts';
import { inBatches } from '../database/sql.ts';
import { type ClusterIdentity, incidentEvents, type incidents } from '../schema/index.ts';

export type Incident = typeof incidents.$inferSelect;
export type IncidentEvent = typeof incidentEvents.$inferSelect;

export interface NewEvent {
  type: IncidentEvent['type'];
  incident: Pick<Incident, 'id' | 'finding' | 'blame' | 'openedAt' | 'acknowledgedAt' | 'closedAs'>;
  notify?: boolean;
  clusterDeleted?: boolean;
}

/** Call it in the transaction that changes the incidents, and wake `notify` for the organisation afterwards. */
export async function recordEvents(
  tx: OrgContext,
  { id, name, labels }: ClusterIdentity,
  at: number,
  events: NewEvent[],
): Promise<void> {
  const shared = { orgId: tx.orgId, cluster: { id, name, labels }, at, createdAt: tx.now() };
  const rows = events.map(({ incident, ...event }) => ({
    ...shared,
    ...event,
    incidentId: incident.id,
    finding: incident.finding,
    blame: incident.blame,
    openedAt: incident.openedAt,
    closedAs: incident.closedAs,
    acknowledged: incident.acknowledgedAt !== null,
  }));
  for (const batch of inBatches(rows)) await tx.db.insert(incidentEvents).values(batch);
}
