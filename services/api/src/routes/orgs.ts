import { createOrg, getOrg, ROLES } from '@podpath/store';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { actor, displayName } from '../schemas/common.ts';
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
  actor,
  key: keySchema.describe("The key that called, or the person's session."),
});

const me = defineRoute({
  id: 'getMe',
  method: 'get',
  path: '/v1/me',
  summary: 'Show who is calling, with their organisation and role',
  permission: 'read',
  response: meSchema,
  async handle({ ctx, credential: { principal } }) {
    const { id, name } = await getOrg(ctx);
    return { org: { id, name }, role: principal.role, actor: principal.actor, key: presentKey(principal) };
  },
});

export const orgRoutes = [create, me];
