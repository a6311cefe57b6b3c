import { randomBytes } from 'node:crypto';
import {
  deleteException,
  type ExceptionRecord,
  getException,
  listExceptions,
  type OrgContext,
  saveException,
} from '@podpath/store';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import { unknownRules } from '../known-rules.ts';
import { ruleIds } from '../schemas/alerts.ts';
import {
  actor,
  displayName,
  labels,
  resourceName,
  someLabels,
  timeInput,
  timestamp,
  toTimestamp,
} from '../schemas/common.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';
import type { Services } from '../services.ts';

const worstSeverity = z.enum(['critical', 'warning']).describe('The worst severity that is accepted.');

export const exceptionInput = z
  .strictObject({
    name: resourceName.optional(),
    cluster: z.string().min(1).max(256).optional().describe("A cluster's id or name."),
    labels: someLabels.optional().describe('In place of cluster: every cluster that has all of these labels.'),
    rule: ruleIds.element,
    nodes: z
      .array(z.string().min(1).max(253))
      .min(1, 'Name a node, or leave this out to accept any')
      .max(1000)
      .optional()
      .describe('A finding that names any other node alerts. If left out, the rule is accepted on any node.'),
    severity: worstSeverity.default('critical'),
    reason: z.string().trim().min(1, 'Say why this is accepted').max(2000),
    owner: displayName.optional().describe('Who answers for it. By default, whoever makes it.'),
    endsAt: timeInput.nullish().transform((time) => time ?? undefined),
  })
  .refine(({ cluster, labels }) => (cluster === undefined) !== (labels === undefined), 'Give either cluster or labels');

export const exceptionSchema = z
  .object({
    id: z.uuid(),
    name: z.string(),
    status: z.enum(['active', 'ended']),
    cluster: z.object({ id: z.uuid(), name: z.string() }).nullable(),
    labels: labels.nullable(),
    rule: z.string(),
    nodes: z.array(z.string()).nullable(),
    severity: worstSeverity,
    reason: z.string(),
    owner: z.string(),
    endsAt: timestamp.nullable(),
    createdAt: timestamp,
    createdBy: actor,
  })
  .meta({ id: 'Exception' });

function present(ctx: OrgContext, { exception, cluster }: ExceptionRecord): z.infer<typeof exceptionSchema> {
  const { orgId: _, clusterId: __, dueAt: ___, endsAt, createdAt, ...fields } = exception;
  return {
    ...fields,
    status: endsAt !== null && endsAt <= ctx.now() ? 'ended' : 'active',
    cluster: cluster && { id: cluster.id, name: cluster.name },
    endsAt: toTimestamp(endsAt),
    createdAt: toTimestamp(createdAt),
  };
}

/** An end in the past is allowed where an exception is declared, so that a fleet file does not break on that day. */
export function exceptionWarnings(
  { rule, endsAt }: z.infer<typeof exceptionInput>,
  name: string,
  now: number,
): string[] {
  const hasEnded = endsAt !== undefined && endsAt <= now;
  return [...unknownRules(rule), ...(hasEnded ? [`The exception ${name} ended at ${toTimestamp(endsAt)}.`] : [])];
}

function wakeAll({ waker }: Services, clusterIds: string[]): void {
  for (const id of clusterIds) waker.wake('evaluate', id);
}

const exceptionParams = z.object({ name: z.string().max(256).describe("The exception's id or name.") });

const create = defineRoute({
  id: 'createException',
  method: 'post',
  path: '/v1/exceptions',
  summary: 'Accept a finding',
  description: 'The finding stays visible, opens no incident, and counts for neither status, metrics nor gate.',
  permission: 'manage',
  body: exceptionInput,
  status: 201,
  response: exceptionSchema,
  problems: ['not-found', 'name-taken', 'conflict'],
  async handle({ ctx, services, body, warn }) {
    if (body.endsAt !== undefined && body.endsAt <= ctx.now()) {
      throw new Problem('invalid-request', 'body.endsAt: Expected a time in the future');
    }
    const { name = `${body.rule}-${randomBytes(3).toString('hex')}` } = body;
    const saved = await saveException(ctx, { ...body, name });
    wakeAll(services, saved.affected);
    warn(exceptionWarnings(body, name, ctx.now()));
    return present(ctx, saved);
  },
});

const put = defineRoute({
  id: 'putException',
  method: 'put',
  path: '/v1/exceptions/{name}',
  summary: 'Create or replace an exception by name',
  description: 'Answers 201 if it made the exception. Applying the same body again changes nothing.',
  permission: 'manage',
  params: z.object({ name: resourceName }),
  body: exceptionInput,
  response: exceptionSchema,
  problems: ['name-taken', 'conflict'],
  async handle({ ctx, services, params: { name }, body, http, warn }) {
    if ((body.name ?? name) !== name) throw new Problem('invalid-request', 'body.name: Expected the name in the path');
    const saved = await saveException(ctx, { ...body, name }, { replace: true });
    if (saved.created) http.status(201);
    wakeAll(services, saved.affected);
    warn(exceptionWarnings(body, name, ctx.now()));
    return present(ctx, saved);
  },
});

const list = defineRoute({
  id: 'listExceptions',
  method: 'get',
  path: '/v1/exceptions',
  summary: 'List the exceptions by name',
  permission: 'read',
  query: pageQuery,
  response: listOf(exceptionSchema),
  handle: async ({ ctx, query }) => toList(await listExceptions(ctx, query), (record) => present(ctx, record)),
});

const get = defineRoute({
  id: 'getException',
  method: 'get',
  path: '/v1/exceptions/{name}',
  summary: 'Show an exception',
  permission: 'read',
  params: exceptionParams,
  response: exceptionSchema,
  handle: async ({ ctx, params }) => present(ctx, await getException(ctx, params.name)),
});

const remove = defineRoute({
  id: 'deleteException',
  method: 'delete',
  path: '/v1/exceptions/{name}',
  summary: 'Delete an exception, so that its finding alerts again',
  permission: 'manage',
  params: exceptionParams,
  handle: async ({ ctx, services, params }) => wakeAll(services, await deleteException(ctx, params.name)),
});

export const exceptionRoutes = [create, list, get, put, remove];
