import type { Severity } from '@podpath/engine';
import { and, asc, eq, gte, inArray, isNotNull, isNull, lte, or, type SQL, sql } from 'drizzle-orm';
import { audit, hasLabels, inTransaction, type OrgContext, visibleClusters } from '../context.ts';
import { hasId, onlyRow } from '../database/sql.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { found, Refusal } from '../refusal.ts';
import {
  type ClusterIdentity,
  clusters,
  incidentEvents,
  incidentRemarks,
  incidents,
  type Labels,
} from '../schema/index.ts';
import { type Incident, type IncidentEvent, recordEvents } from './events.ts';
import type { Remark } from './history.ts';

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
  labels?: Labels;
  /** With `to`: those that were open at any moment of the range. */
  from?: number;
  to?: number;
  idPrefix?: string;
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
  { clusterId, status, severity, rule, labels, from, to, idPrefix }: IncidentFilter,
  page: PageRequest,
): Promise<Page<ClusterIncident>> {
  const { after, order } = newestFirst(incidents.openedAt, incidents.id, page);
  const condition = and(
    clusterId ? eq(incidents.clusterId, clusterId) : undefined,
    status && (status === 'open' ? isNull : isNotNull)(incidents.resolvedAt),
    severity && eq(incidents.severity, severity),
    rule ? eq(incidents.rule, rule) : undefined,
    labels && hasLabels(labels),
    from === undefined ? undefined : or(isNull(incidents.resolvedAt), gte(incidents.resolvedAt, from)),
    to === undefined ? undefined : lte(incidents.openedAt, to),
    idPrefix ? sql`starts_with(${incidents.id}::text, ${idPrefix})` : undefined,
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

export function openIncidentsIn(ctx: OrgContext, clusterIds: string[]): Promise<ClusterIncident[]> {
  return selectIncidents(ctx, and(inArray(incidents.clusterId, clusterIds), isNull(incidents.resolvedAt)));
}

export function eventsOf(ctx: OrgContext, incident: Incident): Promise<Pick<IncidentEvent, 'type' | 'at'>[]> {
  return ctx.db
    .select({ type: incidentEvents.type, at: incidentEvents.at })
    .from(incidentEvents)
    .where(and(eq(incidentEvents.orgId, ctx.orgId), eq(incidentEvents.incidentId, incident.id), incidentEvents.notify))
    .orderBy(asc(incidentEvents.position))
    .limit(MAX_EVENTS_SHOWN);
}

async function addRemark(
  tx: OrgContext,
  { incident, cluster }: ClusterIncident,
  remark: Pick<Remark, 'type' | 'at'> & { note?: string },
): Promise<Remark> {
  const values = { ...remark, orgId: tx.orgId, incidentId: incident.id, actor: tx.actor };
  await audit(tx, remark.type, incident, { cluster: cluster.name, rule: incident.rule });
  return onlyRow(await tx.db.insert(incidentRemarks).values(values).returning());
}

/** A note may be added at any time, also long after the resolution. */
export function addNote(ctx: OrgContext, id: string, note: string): Promise<Remark> {
  return inTransaction(ctx, async (tx) =>
    addRemark(tx, await getIncident(tx, id), { type: 'incident.noted', at: tx.now(), note }),
  );
}

/** Acknowledges an incident, or takes that back. Asking for what is already so changes nothing, but the note is kept. */
export function setAcknowledged(
  ctx: OrgContext,
  id: string,
  acknowledged: boolean,
  note?: string,
): Promise<ClusterIncident> {
  return inTransaction(ctx, async (tx) => {
    const rows = await selectIncidents(tx, hasId(incidents.id, id)).for('no key update', { of: incidents });
    const row = found(rows, `incident ${id}`);
    const { incident: before, cluster } = row;
    const at = tx.now();
    if ((before.acknowledgedAt !== null) === acknowledged) {
      if (note) await addRemark(tx, row, { type: 'incident.noted', at, note });
      return row;
    }
    if (before.resolvedAt !== null) throw new Refusal('conflict', 'This incident has already resolved.');
    const change = { acknowledgedAt: acknowledged ? at : null, acknowledgedBy: acknowledged ? tx.actor : null };
    await tx.db.update(incidents).set(change).where(eq(incidents.id, before.id));
    const incident = { ...before, ...change };
    await recordEvents(tx, cluster, at, [{ type: 'incident.acknowledged', incident }]);
    await addRemark(tx, row, { type: acknowledged ? 'incident.acknowledged' : 'incident.unacknowledged', at, note });
    return { ...row, incident };
  });
}
