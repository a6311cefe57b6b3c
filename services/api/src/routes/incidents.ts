import { muting } from '@podpath/alerts';
import { findingInContext } from '@podpath/engine';
import { serviceUrl } from '@podpath/runtime';
import {
  activeSilences,
  CLOSINGS,
  type ClusterIncident,
  eventsOf,
  getCluster,
  getIncident,
  INCIDENT_EVENT_TYPES,
  listIncidents,
  momentOfFinding,
  type OrgContext,
  recurrenceOf,
  setAcknowledged,
} from '@podpath/store';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { unknownRules } from '../known-rules.ts';
import { actor, idParams, labels, timeInput, timestamp, toTimestamp } from '../schemas/common.ts';
import { findingSchema, severity, stateChangeSchema, upgradeSchema } from '../schemas/findings.ts';
import { labelSelector } from '../schemas/label-selector.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';
import type { Services } from '../services.ts';
import { allActiveSilences } from '../silencing.ts';
import { noteText } from './incident-history.ts';

const incidentStatus = z.enum(['open', 'resolved']);

const incidentFields = {
  id: z.uuid(),
  url: z.string().describe('Its page in the dashboard.'),
  status: incidentStatus,
  cluster: z.object({ id: z.uuid(), name: z.string(), labels }),
  finding: findingSchema.describe('Once it has resolved: its worst state, naming every node that was at fault.'),
  upgrade: z.union([upgradeSchema, z.null()]).describe('The upgrade that is to blame.'),
  changes: z.array(stateChangeSchema).describe('The changes that matter; without an upgrade, the last relevant one.'),
  openedAt: timestamp,
  updatedAt: timestamp,
  resolvedAt: timestamp.nullable(),
  closedAs: z.enum(CLOSINGS).nullable().describe('Set if it ended although its fault was not mended.'),
  acknowledgedAt: timestamp.nullable(),
  acknowledgedBy: z.union([actor, z.null()]),
  silenced: z
    .object({ by: z.array(z.uuid()), until: timestamp })
    .nullable()
    .describe('The silences that together mute an open incident for longest. `by` has those that the key can see.'),
};

export const incidentSchema = z.object(incidentFields).meta({ id: 'Incident' });

type Presenter = (row: ClusterIncident) => z.infer<typeof incidentSchema>;

/** Reads the silences once, however many incidents are then shown. */
async function presenterFor(ctx: OrgContext, { settings }: Services): Promise<Presenter> {
  const now = ctx.now();
  const silences = await allActiveSilences(ctx);
  const seen = new Set((ctx.clusterLabels ? await activeSilences(ctx, now) : silences).map(({ id }) => id));
  return ({ incident, cluster, kubectlContext }) => {
    const { finding, resolvedAt } = incident;
    const muted = resolvedAt === null ? muting(silences, { cluster, finding }, now) : undefined;
    return {
      id: incident.id,
      url: `${serviceUrl(settings)}/incidents/${incident.id}`,
      status: resolvedAt === null ? 'open' : 'resolved',
      cluster,
      finding: findingInContext(finding, kubectlContext),
      upgrade: incident.blame?.upgrade ?? null,
      changes: incident.blame?.changes ?? [],
      openedAt: toTimestamp(incident.openedAt),
      updatedAt: toTimestamp(incident.updatedAt),
      resolvedAt: toTimestamp(resolvedAt),
      closedAs: incident.closedAs,
      acknowledgedAt: toTimestamp(incident.acknowledgedAt),
      acknowledgedBy: incident.acknowledgedBy,
      silenced: muted
        ? { by: muted.by.map(({ id }) => id).filter((id) => seen.has(id)), until: toTimestamp(muted.until) }
        : null,
    };
  };
}

const list = defineRoute({
  id: 'listIncidents',
  method: 'get',
  path: '/v1/incidents',
  summary: 'List incidents, newest first',
  permission: 'read',
  query: pageQuery.extend({
    cluster: z.string().max(256).optional().describe("A cluster's id or name."),
    status: incidentStatus.optional(),
    severity: severity.optional(),
    rule: z.string().max(256).optional(),
    labels: labelSelector,
    from: timeInput.optional().describe('With `to`: those that were open at any moment of the range.'),
    to: timeInput.optional(),
    idPrefix: z.string().max(36).toLowerCase().optional().describe('Only those whose id starts so.'),
  }),
  response: listOf(incidentSchema),
  problems: ['not-found'],
  async handle({ ctx, services, query, warn }) {
    warn(unknownRules(query.rule));
    if ((query.from ?? 0) > (query.to ?? Number.POSITIVE_INFINITY)) {
      throw new Problem('invalid-request', 'query.from: Expected a time that is not after `to`');
    }
    const clusterId = query.cluster === undefined ? undefined : (await getCluster(ctx, query.cluster)).id;
    return toList(await listIncidents(ctx, { ...query, clusterId }, query), await presenterFor(ctx, services));
  },
});

export const incidentDetailSchema = z.object({
  ...incidentFields,
  events: z.array(z.object({ type: z.enum(INCIDENT_EVENT_TYPES), at: timestamp })),
  findingAt: timestamp.describe('A moment at which the cluster was as the finding says.'),
  recurrence: z
    .object({
      id: z.uuid(),
      openedAt: timestamp,
      sameAlert: z
        .boolean()
        .describe('No resolution was announced in between, so the alerts of this incident still stand.'),
    })
    .nullable()
    .describe('Of a resolved incident: the open one in which its fault has come back.'),
});

const get = defineRoute({
  id: 'getIncident',
  method: 'get',
  path: '/v1/incidents/{id}',
  summary: 'Show an incident, with what has happened to it',
  permission: 'read',
  params: idParams,
  response: incidentDetailSchema,
  async handle({ ctx, services, params }) {
    const row = await getIncident(ctx, params.id);
    const events = (await eventsOf(ctx, row.incident)).map(({ type, at }) => ({ type, at: toTimestamp(at) }));
    const present = await presenterFor(ctx, services);
    const live = await recurrenceOf(ctx, row.incident);
    return {
      ...present(row),
      events,
      findingAt: toTimestamp(await momentOfFinding(ctx, row.incident)),
      recurrence: live ? { ...live, openedAt: toTimestamp(live.openedAt) } : null,
    };
  },
});

function acknowledgement(method: 'post' | 'delete', id: string, summary: string): Route {
  return defineRoute({
    id,
    method,
    path: '/v1/incidents/{id}/acknowledge',
    summary,
    permission: 'respond',
    params: idParams,
    // Other fields are let through, because this route once ignored its body.
    body: method === 'post' ? z.object({ note: noteText.nullish() }) : undefined,
    response: incidentSchema,
    problems: ['conflict'],
    async handle({ ctx, services, params, body }) {
      const present = await presenterFor(ctx, services);
      const row = await setAcknowledged(ctx, params.id, method === 'post', body?.note || undefined);
      services.waker.wake('notify', ctx.orgId);
      return present(row);
    },
  });
}

export const incidentRoutes = [
  list,
  get,
  acknowledgement('post', 'acknowledgeIncident', 'Acknowledge an incident, which stops its reminders'),
  acknowledgement('delete', 'unacknowledgeIncident', 'Take an acknowledgement back'),
];
