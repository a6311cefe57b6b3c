// An incident's history is three lists in one order of time: its states, people's remarks, and the alerts that were sent.
import { type Finding, type IncidentState, overallFinding } from '@podpath/engine';
import { and, type Column, desc, eq, inArray, lt, ne, not, notExists, or, type SQL, sql } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import type { OrgContext } from '../context.ts';
import { onlyRow, sqlTime } from '../database/sql.ts';
import { type Cursor, type Page, type PageRequest, toPage } from '../paging.ts';
import {
  channels,
  conversations,
  deliveries,
  deliveryAttempts,
  incidentEvents,
  incidentRemarks,
  incidents,
} from '../schema/index.ts';
import type { Incident, IncidentEvent } from './events.ts';

export type Remark = typeof incidentRemarks.$inferSelect;

export interface SentAlert {
  deliveryId: string;
  channel: string;
  kind: (typeof deliveries.$inferSelect)['kind'];
}

export type HistoryEntry = Required<Cursor> & ({ event: IncidentEvent } | { remark: Remark } | { alert: SentAlert });

/** An incident that turned more often than this is summed up by its latest turns. */
const MOST_TURNS = 200;

function isStateOf(incidentId: string): SQL | undefined {
  return and(
    eq(incidentEvents.incidentId, incidentId),
    inArray(incidentEvents.type, ['incident.opened', 'incident.updated']),
  );
}

/** The states in which its rule, severity, confidence, nodes or blame changed, newest first. They are kept for ever. */
function turnsOf({ db }: OrgContext, incidentId: string): Promise<{ at: number; finding: Finding }[]> {
  return db
    .select({ at: incidentEvents.at, finding: incidentEvents.finding })
    .from(incidentEvents)
    .where(and(isStateOf(incidentId), incidentEvents.notify))
    .orderBy(desc(incidentEvents.position))
    .limit(MOST_TURNS);
}

/** What an incident is left with when it resolves. */
export async function closingColumns(tx: OrgContext, id: string): Promise<Pick<Incident, 'finding' | 'severity'>> {
  const last = onlyRow(await tx.db.select({ finding: incidents.finding }).from(incidents).where(eq(incidents.id, id)));
  const earlier = (await turnsOf(tx, id)).map(({ finding }) => finding).reverse();
  const finding = overallFinding(earlier, last.finding);
  return { finding, severity: finding.severity };
}

/** A moment at which the cluster was as the incident's finding says. */
export async function momentOfFinding(ctx: OrgContext, { id, finding, openedAt }: Incident): Promise<number> {
  const turns = await turnsOf(ctx, id);
  return (turns.findLast((turn) => turn.finding.summary === finding.summary) ?? turns[0])?.at ?? openedAt;
}

/** One list's part in the common order. At one moment, `rank` puts a state before a remark, and that before an alert. */
function placeIn(at: Column, rank: number, position: Column | SQL, cursor: Cursor | undefined) {
  const key = sql<string>`((${String(rank)}::text || lpad((${position})::text, 30, '0')) collate "C")`;
  const after = cursor && sql`(${at}, ${key}) > (${sqlTime(cursor.at ?? 0)}, ${cursor.key})`;
  return { key, after, order: [sql`${at}`, key] };
}

/** Leaves out the silent event that only tells routing of the cluster's new name or labels. */
function isAboutIncident(db: OrgContext['db']): SQL | undefined {
  const { incidentId, position, cluster, notify } = incidentEvents;
  const earlier = alias(incidentEvents, 'earlier');
  const clusterBefore = db
    .select({ cluster: earlier.cluster })
    .from(earlier)
    .where(and(eq(earlier.incidentId, incidentId), lt(earlier.position, position)))
    .orderBy(desc(earlier.position))
    .limit(1);
  return or(notify, sql`coalesce((${clusterBefore})::jsonb = ${cluster}::jsonb, true)`);
}

function eventRows({ db }: OrgContext, incident: Incident, withDetails: boolean, { cursor, limit }: PageRequest) {
  const { at, type, position, notify, incidentId } = incidentEvents;
  const { key, after, order } = placeIn(at, 1, position, cursor);
  // Acknowledgements from before there were remarks have only their event.
  const remark = db
    .select()
    .from(incidentRemarks)
    .where(and(eq(incidentRemarks.incidentId, incident.id), eq(incidentRemarks.at, at)));
  const isNoRepeat = or(ne(type, 'incident.acknowledged'), notExists(remark));
  return db
    .select({ at, key, event: incidentEvents })
    .from(incidentEvents)
    .where(and(eq(incidentId, incident.id), isNoRepeat, withDetails ? isAboutIncident(db) : notify, after))
    .orderBy(...order)
    .limit(limit + 1);
}

function remarkRows({ db }: OrgContext, incident: Incident, { cursor, limit }: PageRequest) {
  const { at, position, incidentId } = incidentRemarks;
  const { key, after, order } = placeIn(at, 2, position, cursor);
  return db
    .select({ at, key, remark: incidentRemarks })
    .from(incidentRemarks)
    .where(and(eq(incidentId, incident.id), after))
    .orderBy(...order)
    .limit(limit + 1);
}

function alertRows({ db, orgId }: OrgContext, incident: Incident, { cursor, limit }: PageRequest) {
  const { at, number, result } = deliveryAttempts;
  const { key, after, order } = placeIn(at, 3, sql`${deliveries.position} || '.' || ${number}`, cursor);
  return db
    .select({ at, key, alert: { deliveryId: deliveries.id, channel: channels.name, kind: deliveries.kind } })
    .from(conversations)
    .innerJoin(deliveries, eq(deliveries.conversationId, conversations.id))
    .innerJoin(deliveryAttempts, eq(deliveryAttempts.deliveryId, deliveries.id))
    .innerJoin(channels, eq(channels.id, deliveries.channelId))
    .where(
      and(
        eq(conversations.orgId, orgId),
        eq(conversations.clusterId, incident.clusterId),
        sql`coalesce(${deliveries.incidentId}, ${conversations.id}) = ${incident.id}`,
        ne(deliveries.kind, 'refresh'),
        eq(result, 'delivered'),
        after,
      ),
    )
    .orderBy(...order)
    .limit(limit + 1);
}

/** Oldest first. `withDetails` adds the states in which only details, such as the evidence, changed. */
export async function readHistory(
  ctx: OrgContext,
  incident: Incident,
  withDetails: boolean,
  page: PageRequest,
): Promise<Page<HistoryEntry>> {
  const entries: HistoryEntry[] = [
    ...(await eventRows(ctx, incident, withDetails, page)),
    ...(await remarkRows(ctx, incident, page)),
    ...(await alertRows(ctx, incident, page)),
  ];
  entries.sort((one, other) => one.at - other.at || (one.key < other.key ? -1 : 1));
  return toPage(entries, page, ({ at, key }) => ({ at, key }));
}

/** The last state that earlier pages of the history had. */
export async function stateUpTo(
  { db }: OrgContext,
  incident: Incident,
  cursor: Cursor,
): Promise<IncidentState | undefined> {
  const { at, position, finding, blame } = incidentEvents;
  const { after } = placeIn(at, 1, position, cursor);
  const [state] = await db
    .select({ finding, blame })
    .from(incidentEvents)
    .where(and(isStateOf(incident.id), after && not(after)))
    .orderBy(desc(position))
    .limit(1);
  return state;
}
