import { MESSAGE_KINDS } from '@podpath/alerts';
import {
  DESCRIBED_FACTS,
  describeTurn,
  findingInContext,
  type IncidentState,
  likelyCures,
  type StateChange,
} from '@podpath/engine';
import {
  addNote,
  type ClusterIncident,
  getCluster,
  getIncident,
  type IncidentEvent,
  momentOfFinding,
  type OrgContext,
  REMARK_TYPES,
  type Remark,
  readHistory,
  type SentAlert,
  stateUpTo,
} from '@podpath/store';
import { z } from 'zod';
import { timelinePage } from '../history/timeline.ts';
import { defineRoute } from '../http/route.ts';
import { actor, idParams, timestamp, toTimestamp } from '../schemas/common.ts';
import { findingSchema, stateChangeSchema, upgradeSchema } from '../schemas/findings.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

/** A fix comes shortly before the probes pass again. Further back, a change is unlikely to be the cure. */
const RECOVERY_MS = 15 * 60_000;
const MOST_RECOVERY_CHANGES = 500;
const STATE_FACTS = DESCRIBED_FACTS.filter((fact) => fact !== 'probes');

export const noteText = z.string().trim().max(10_000);

export const incidentEventSchema = z
  .object({
    at: timestamp,
    type: z.enum(['incident.opened', 'incident.updated', 'incident.resolved', ...REMARK_TYPES, 'alert.sent']),
    summary: z.string().describe('What happened, in words.'),
    finding: findingSchema.optional().describe('The state from then on.'),
    upgrade: upgradeSchema.optional().describe('The upgrade that was blamed then.'),
    changes: z
      .array(stateChangeSchema)
      .optional()
      .describe("Of the resolution: what changed at recovery, while the cluster's facts are kept."),
    actor: actor.optional(),
    note: z.string().optional(),
    alert: z.object({ deliveryId: z.uuid(), channel: z.string(), kind: z.enum(MESSAGE_KINDS) }).optional(),
  })
  .meta({ id: 'IncidentEvent' });

type Event = z.infer<typeof incidentEventSchema>;

const REMARKS: Record<Remark['type'], string> = {
  'incident.acknowledged': 'Acknowledged',
  'incident.unacknowledged': 'The acknowledgement was taken back',
  'incident.noted': 'A note',
};

const MESSAGES: Partial<Record<SentAlert['kind'], string>> = {
  updated: 'An update',
  reminder: 'A reminder',
  acknowledged: 'The acknowledgement',
  resolved: 'The resolution',
};

function presentRemark({ at, type, actor, note }: Remark): Event {
  const summary = `${REMARKS[type]} by ${actor.name ?? actor.type}.`;
  return { at: toTimestamp(at), type, summary, actor, note: note ?? undefined };
}

function presentAlert(at: number, alert: SentAlert): Event {
  const summary = `${MESSAGES[alert.kind] ?? 'The alert'} was sent to ${alert.channel}.`;
  return { at: toTimestamp(at), type: 'alert.sent', summary, alert };
}

async function changesAtRecovery(ctx: OrgContext, { incident }: ClusterIncident, to: number): Promise<StateChange[]> {
  const cluster = await getCluster(ctx, incident.clusterId);
  const from = Math.max(to - RECOVERY_MS, (await momentOfFinding(ctx, incident)) + 1);
  const { rows } = await timelinePage(ctx, cluster, { from, to, facts: STATE_FACTS }, { limit: MOST_RECOVERY_CHANGES });
  return likelyCures(incident.finding, rows);
}

async function presentEvent(
  ctx: OrgContext,
  row: ClusterIncident,
  event: IncidentEvent,
  before: IncidentState | undefined,
): Promise<Event> {
  const at = toTimestamp(event.at);
  if (event.type === 'incident.acknowledged') {
    const type = event.acknowledged ? event.type : 'incident.unacknowledged';
    const by = row.incident.acknowledgedAt === event.at ? row.incident.acknowledgedBy : undefined;
    return { at, type, summary: `${REMARKS[type]}.`, actor: by ?? undefined };
  }
  const state = {
    at,
    type: event.type,
    finding: findingInContext(event.finding, row.kubectlContext),
    upgrade: event.blame?.upgrade ?? undefined,
  };
  if (event.type !== 'incident.resolved') return { ...state, summary: describeTurn(before, event) };
  if (event.closedAs) return { ...state, summary: `Closed without a recovery: ${event.closedAs.replace('-', ' ')}.` };
  return { ...state, summary: 'Resolved.', changes: await changesAtRecovery(ctx, row, event.at) };
}

const list = defineRoute({
  id: 'listIncidentEvents',
  method: 'get',
  path: '/v1/incidents/{id}/events',
  summary: "List an incident's states, acknowledgements, notes and alerts, oldest first",
  permission: 'read',
  params: idParams,
  query: pageQuery.extend({
    details: z
      .enum(['true', 'false'])
      .default('true')
      .describe('False leaves out the states in which only details changed.'),
  }),
  response: listOf(incidentEventSchema),
  async handle({ ctx, params, query }) {
    const row = await getIncident(ctx, params.id);
    const { rows, next } = await readHistory(ctx, row.incident, query.details === 'true', query);
    let state = query.cursor && (await stateUpTo(ctx, row.incident, query.cursor));
    const events: Event[] = [];
    for (const entry of rows) {
      if ('remark' in entry) events.push(presentRemark(entry.remark));
      else if ('alert' in entry) events.push(presentAlert(entry.at, entry.alert));
      else {
        events.push(await presentEvent(ctx, row, entry.event, state));
        if (entry.event.type !== 'incident.acknowledged') state = entry.event;
      }
    }
    return toList({ rows: events, next }, (event) => event);
  },
});

const note = defineRoute({
  id: 'addIncidentNote',
  method: 'post',
  path: '/v1/incidents/{id}/notes',
  summary: 'Add a note to an incident, open or resolved',
  permission: 'respond',
  params: idParams,
  body: z.strictObject({ note: noteText.min(1) }),
  status: 201,
  response: incidentEventSchema,
  handle: async ({ ctx, params, body }) => presentRemark(await addNote(ctx, params.id, body.note)),
});

export const incidentHistoryRoutes = [list, note];
