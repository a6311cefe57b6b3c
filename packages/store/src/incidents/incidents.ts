import type { Severity } from '@podpath/engine';
import { and, asc, eq, isNotNull, isNull, type SQL } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext, visibleClusters } from '../context.ts';
import { hasId } from '../database/sql.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { found, Refusal } from '../refusal.ts';
import { type ClusterIdentity, clusters, incidentEvents, incidents } from '../schema/index.ts';
import { type Incident, type IncidentEvent, recordEvents } from './events.ts';

export interface ClusterIncident {
  incident: Incident;
  cluster: ClusterIdentity;
  kubectlContext: string | null;
}

export interface IncidentFilter {
  clusterId?: string;
  status?: 'open' | 'resolved';
  severity?: Severity;
  rule?: string;
}

/** An incident that has changed more often than this is shown with its first events only. */
const MAX_EVENTS_SHOWN = 500;

function selectIncidents(ctx: OrgContext, condition: SQL | undefined) {
  return ctx.db
    .select({
      incident: incidents,
      cluster: { id: clusters.id, name: clusters.name, labels: clusters.labels },
      kubectlContext: clusters.kubectlContext,
    })
    .from(incidents)
    .innerJoin(clusters, eq(clusters.id, incidents.clusterId))
    .where(and(eq(incidents.orgId, ctx.orgId), visibleClusters(ctx), condition));
}

export async function listIncidents(
  ctx: OrgContext,
  { clusterId, status, severity, rule }: IncidentFilter,
  page: PageRequest,
): Promise<Page<ClusterIncident>> {
  const { after, order } = newestFirst(incidents.openedAt, incidents.id, page);
  const condition = and(
    clusterId ? eq(incidents.clusterId, clusterId) : undefined,
    status && (status === 'open' ? isNull : isNotNull)(incidents.resolvedAt),
    severity && eq(incidents.severity, severity),
    rule ? eq(incidents.rule, rule) : undefined,
    after,
  );
  const rows = await selectIncidents(ctx, condition)
    .orderBy(...order)
    .limit(page.limit + 1);
  return toPage(rows, page, ({ incident }) => ({ at: incident.openedAt, key: incident.id }));
}

export async function getIncident(ctx: OrgContext, id: string): Promise<ClusterIncident> {
  return found(await selectIncidents(ctx, hasId(incidents.id, id)), `incident ${id}`);
}

export function eventsOf(ctx: OrgContext, incident: Incident): Promise<Pick<IncidentEvent, 'type' | 'at'>[]> {
  return ctx.db
    .select({ type: incidentEvents.type, at: incidentEvents.at })
    .from(incidentEvents)
    .where(and(eq(incidentEvents.orgId, ctx.orgId), eq(incidentEvents.incidentId, incident.id), incidentEvents.notify))
    .orderBy(asc(incidentEvents.position))
    .limit(MAX_EVENTS_SHOWN);
}

/** Acknowledges an incident, or takes that back. Asking for what is already so changes nothing. */
export function setAcknowledged(ctx: OrgContext, id: string, acknowledged: boolean): Promise<ClusterIncident> {
  return inTransaction(ctx, async (tx) => {
    const rows = await selectIncidents(tx, hasId(incidents.id, id)).for('no key update', { of: incidents });
    const row = found(rows, `incident ${id}`);
    const { incident: before, cluster } = row;
    if ((before.acknowledgedAt !== null) === acknowledged) return row;
    if (before.resolvedAt !== null) throw new Refusal('conflict', 'This incident has already resolved.');
    const change = { acknowledgedAt: acknowledged ? tx.now() : null, acknowledgedBy: acknowledged ? tx.actor : null };
    await tx.db.update(incidents).set(change).where(eq(incidents.id, before.id));
    const incident = { ...before, ...change };
    await recordEvents(tx, cluster, tx.now(), [{ type: 'incident.acknowledged', incident }]);
    const action = acknowledged ? 'incident.acknowledged' : 'incident.unacknowledged';
    await audit(tx, action, incident, { cluster: cluster.name, rule: incident.rule });
    return { ...row, incident };
  });
}
