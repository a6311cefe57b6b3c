import { isContextName, MAX_CONTEXT_LENGTH } from '@podpath/engine';
import {
  archiveCluster,
  type ClusterOverview,
  createCluster,
  deleteCluster,
  getCluster,
  getClusterInUse,
  getOverview,
  listClusters,
  type OrgContext,
  purgeCluster,
  putCluster,
  type Registration,
  updateCluster,
} from '@podpath/store';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { installInstructions, installSchema } from '../install.ts';
import { warnOfUncovered } from '../routing.ts';
import { clusterParams, labels, resourceName, timestamp, tokenHash, toTimestamp } from '../schemas/common.ts';
import { severity, status } from '../schemas/findings.ts';
import { labelSelector } from '../schemas/label-selector.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';
import type { Services } from '../services.ts';
import { type ClusterSilence, silencesOf } from '../silencing.ts';
import { currentStatus } from '../standing.ts';

const MOST_HEADLINES = 10;
/** A short history goes before a deletion is answered. Housekeeping removes what is left of a long one. */
const ROWS_PURGED_AT_ONCE = 20_000;
const DAY_SECONDS = 86_400;

const grace = z
  .strictObject({
    confirmSeconds: z
      .number()
      .min(0)
      .max(DAY_SECONDS)
      .describe('How long a fault must hold before it opens an incident.'),
    joiningSeconds: z
      .number()
      .min(0)
      .max(DAY_SECONDS)
      .describe('For a node whose probes have not passed since it booted.'),
    silentSeconds: z.number().min(4).max(DAY_SECONDS).describe('For a node or a probe that has gone silent.'),
  })
  .partial()
  .meta({ id: 'Grace' });

const lossLimits = z
  .strictObject({
    warningPercent: z.number().min(1).max(100).describe('From this share of packets, loss is a warning. 2 by default.'),
    criticalPercent: z.number().min(1).max(100).describe('From this share, it is critical. 20 by default.'),
  })
  .partial()
  .refine(
    ({ warningPercent = 0, criticalPercent = 100 }) => warningPercent <= criticalPercent,
    'warningPercent must not be above criticalPercent',
  )
  .meta({ id: 'LossLimits' });

const kubectlContext = z
  .string()
  .refine(isContextName, `Expected 1 to ${MAX_CONTEXT_LENGTH} characters, and no control character`)
  .nullable()
  .describe('The context that the kubectl and helm commands of its fixes name. Null names none.');

const clusterFields = {
  id: z.uuid(),
  name: z.string(),
  labels,
  grace,
  lossLimits,
  kubectlContext,
  uid: z.string().nullable().describe('The UID of the kube-system namespace that it is bound to.'),
  createdAt: timestamp,
  archivedAt: timestamp.nullable(),
  status,
  evaluatedAt: timestamp.nullable(),
  lastReportAt: timestamp.nullable(),
  nodeCount: z.int(),
  reportingNodeCount: z.int(),
  openIncidentCount: z.int(),
  silencedIncidentCount: z.int(),
  silencedUntil: timestamp
    .nullable()
    .describe('Set while the whole cluster is silenced, or all of its open incidents are.'),
  headlines: z
    .array(
      z.object({
        rule: z.string(),
        severity,
        summary: z.string(),
        affectedNodes: z.int().optional(),
        failingPaths: z.int().optional(),
      }),
    )
    .describe('Its worst findings, in brief.'),
};

export const clusterSchema = z.object(clusterFields).meta({ id: 'Cluster' });

export const registrationSchema = z
  .object({
    ...clusterFields,
    token: z.string().optional().describe('Shown only when it is made.'),
    install: installSchema,
  })
  .meta({ id: 'Registration' });

function presentCluster(
  overview: ClusterOverview,
  silences: Map<string, ClusterSilence>,
  now: number,
): z.infer<typeof clusterSchema> {
  const { cluster } = overview;
  return {
    id: cluster.id,
    name: cluster.name,
    labels: cluster.labels,
    grace: cluster.grace,
    lossLimits: cluster.lossLimits,
    kubectlContext: cluster.kubectlContext,
    uid: cluster.uid,
    createdAt: toTimestamp(cluster.createdAt),
    archivedAt: toTimestamp(cluster.archivedAt),
    status: currentStatus(overview, now),
    evaluatedAt: toTimestamp(overview.evaluatedAt),
    lastReportAt: toTimestamp(overview.lastReportAt),
    nodeCount: overview.nodeCount,
    reportingNodeCount: overview.reportingNodes,
    openIncidentCount: overview.openIncidents,
    silencedIncidentCount: silences.get(cluster.id)?.incidentCount ?? 0,
    silencedUntil: toTimestamp(silences.get(cluster.id)?.until ?? null),
    headlines: overview.headlines.slice(0, MOST_HEADLINES),
  };
}

async function showCluster(ctx: OrgContext, idOrName: string): Promise<z.infer<typeof clusterSchema>> {
  const overview = await getOverview(ctx, idOrName);
  return presentCluster(overview, await silencesOf(ctx, [overview.cluster]), ctx.now());
}

async function showRegistration(
  ctx: OrgContext,
  { settings }: Services,
  { cluster, token }: Registration,
): Promise<z.infer<typeof registrationSchema>> {
  return { ...(await showCluster(ctx, cluster.id)), token, install: installInstructions(settings, token) };
}

const specFields = {
  labels: labels.default({}),
  grace: grace.optional(),
  lossLimits: lossLimits.optional(),
  kubectlContext: kubectlContext.optional(),
  tokenHash: tokenHash.optional(),
};

export const clusterInput = z.strictObject({ name: resourceName, ...specFields });

const create = defineRoute({
  id: 'createCluster',
  method: 'post',
  path: '/v1/clusters',
  summary: 'Register a cluster, and get its token',
  permission: 'manage',
  body: clusterInput,
  status: 201,
  response: registrationSchema,
  problems: ['name-taken', 'conflict', 'too-many-clusters'],
  async handle({ ctx, services, body, warn }) {
    const registration = await createCluster(ctx, body, services.settings.maxClusters);
    warn(await warnOfUncovered(ctx, [registration.cluster]));
    return showRegistration(ctx, services, registration);
  },
});

const put = defineRoute({
  id: 'putCluster',
  method: 'put',
  path: '/v1/clusters/{cluster}',
  summary: 'Register a cluster by name, or bring it in line',
  description: 'Answers 201 if it made the cluster. A new tokenHash rotates the token, with an overlap of a day.',
  permission: 'manage',
  params: z.object({ cluster: resourceName.describe("The cluster's name.") }),
  body: z.strictObject(specFields),
  response: registrationSchema,
  problems: ['conflict', 'too-many-clusters'],
  async handle({ ctx, services, params, body, http, warn }) {
    const registration = await putCluster(ctx, { name: params.cluster, ...body }, services.settings.maxClusters);
    if (registration.created) http.status(201);
    else services.waker.wake('notify', ctx.orgId);
    warn(await warnOfUncovered(ctx, [registration.cluster]));
    return showRegistration(ctx, services, registration);
  },
});

const list = defineRoute({
  id: 'listClusters',
  method: 'get',
  path: '/v1/clusters',
  summary: 'List the clusters by name, each with its status',
  permission: 'read',
  query: pageQuery.extend({
    labels: labelSelector,
    archived: z.stringbool().default(false).describe('True lists the archived clusters instead.'),
  }),
  response: listOf(clusterSchema),
  async handle({ ctx, query }) {
    const page = await listClusters(ctx, query.labels, query, query);
    const silences = await silencesOf(
      ctx,
      page.rows.map(({ cluster }) => cluster),
    );
    return toList(page, (overview) => presentCluster(overview, silences, ctx.now()));
  },
});

const get = defineRoute({
  id: 'getCluster',
  method: 'get',
  path: '/v1/clusters/{cluster}',
  summary: 'Show a cluster',
  permission: 'read',
  params: clusterParams,
  response: clusterSchema,
  handle: ({ ctx, params }) => showCluster(ctx, params.cluster),
});

const patch = defineRoute({
  id: 'updateCluster',
  method: 'patch',
  path: '/v1/clusters/{cluster}',
  summary: 'Rename, relabel or rebind a cluster, or set its grace periods, loss limits or kubectl context',
  description: 'Each field that is given is replaced whole.',
  permission: 'manage',
  params: clusterParams,
  body: z
    .strictObject({
      name: resourceName,
      labels,
      grace,
      lossLimits,
      kubectlContext,
      uid: z.string().min(1).max(253).nullable().describe('Null binds it to whichever cluster reports next.'),
    })
    .partial(),
  response: clusterSchema,
  problems: ['name-taken', 'conflict'],
  async handle({ ctx, services, access, params, body, warn }) {
    const cluster = await updateCluster(ctx, await getClusterInUse(ctx, params.cluster), body);
    const { id } = cluster;
    if (body.name ?? body.labels) warn(await warnOfUncovered(ctx, [cluster]));
    access.forgetAll();
    services.waker.wake('evaluate', id);
    services.waker.wake('notify', ctx.orgId);
    return showCluster(ctx, id);
  },
});

const archive = defineRoute({
  id: 'archiveCluster',
  method: 'post',
  path: '/v1/clusters/{cluster}/archive',
  summary: 'Archive a cluster: keep its history, close its incidents, end its tokens and free its name',
  description: 'From then on it is found by its id alone, and can only be read and deleted.',
  permission: 'manage',
  params: clusterParams,
  response: clusterSchema,
  async handle({ ctx, services, access, params }) {
    const cluster = await getCluster(ctx, params.cluster);
    await archiveCluster(ctx, cluster);
    access.forgetAll();
    services.waker.wake('notify', ctx.orgId);
    return showCluster(ctx, cluster.id);
  },
});

const remove = defineRoute({
  id: 'deleteCluster',
  method: 'delete',
  path: '/v1/clusters/{cluster}',
  summary: 'Delete a cluster and its history, and resolve its incidents on every channel',
  permission: 'manage',
  params: clusterParams,
  async handle({ ctx, services, access, params }) {
    const cluster = await getCluster(ctx, params.cluster);
    await deleteCluster(ctx, cluster);
    access.forgetAll();
    services.waker.wake('notify', ctx.orgId);
    await purgeCluster(ctx, cluster, ROWS_PURGED_AT_ONCE);
  },
});

export const clusterRoutes = [create, put, list, get, patch, archive, remove];
