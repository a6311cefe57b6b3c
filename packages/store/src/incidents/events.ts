import { and, eq, isNull } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { inBatches } from '../database/sql.ts';
import { type ClusterIdentity, evaluations, incidentEvents, incidents } from '../schema/index.ts';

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

/**
 * Routing knows a cluster by its incidents' last events, so a new name or new labels need an event of their own. It is
 * a silent one: only a channel that has not heard of the incident gets a message.
 */
export async function recordNewIdentity(tx: OrgContext, cluster: ClusterIdentity): Promise<void> {
  // An evaluation that is committing holds this row, so no incident can open or change unseen.
  await tx.db
    .select({ fence: evaluations.fence })
    .from(evaluations)
    .where(eq(evaluations.clusterId, cluster.id))
    .for('no key update');
  const open = await tx.db
    .select()
    .from(incidents)
    .where(and(eq(incidents.clusterId, cluster.id), isNull(incidents.resolvedAt)));
  const events = open.map((incident): NewEvent => ({ type: 'incident.updated', incident, notify: false }));
  await recordEvents(tx, cluster, tx.now(), events);
}
