import { createOrg, getOrg, listAudit, ROLES } from '@podpath/store';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { actor, displayName, timestamp, toTimestamp } from '../schemas/common.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';
import { keySchema, presentKey } from './keys.ts';

const create = defineRoute({
  id: 'createOrg',
  method: 'post',
  path: '/v1/orgs',
  summary: 'Create an organisation',
  permission: 'operator',
  body: z.strictObject({ name: displayName }),
  status: 201,
  response: z.object({ id: z.uuid(), name: z.string(), key: z.string().describe('Its admin key, shown only once.') }),
  async handle({ services: { db, now }, requestId, body }) {
    const { org, key } = await createOrg({ db, now, requestId }, body.name);
    return { id: org.id, name: org.name, key };
  },
});

export const meSchema = z.object({
  org: z.object({ id: z.uuid(), name: z.string() }),
  role: z.enum(ROLES),
  key: keySchema,
});

const me = defineRoute({
  id: 'getMe',
  method: 'get',
  path: '/v1/me',
  summary: "Show the calling key's organisation and role",
  permission: 'read',
  response: meSchema,
  async handle({ ctx, credential: { key } }) {
    const { id, name } = await getOrg(ctx);
    return { org: { id, name }, role: key.role, key: presentKey(key) };
  },
});

const auditEntry = z
  .object({
    id: z.uuid(),
    at: timestamp,
    actor,
    action: z.string(),
    target: z.object({ id: z.string(), name: z.string().optional() }),
    details: z.record(z.string(), z.unknown()),
    requestId: z.string().nullable(),
  })
  .meta({ id: 'AuditEntry' });

const auditLog = defineRoute({
  id: 'listAudit',
  method: 'get',
  path: '/v1/audit',
  summary: 'List every change made in the organisation, newest first',
  permission: 'administer',
  query: pageQuery,
  response: listOf(auditEntry),
  async handle({ ctx, query }) {
    return toList(await listAudit(ctx, query), ({ orgId: _, ...entry }) => ({ ...entry, at: toTimestamp(entry.at) }));
  },
});

export const orgRoutes = [create, me, auditLog];
