import { createKey, listKeys, type Principal, ROLES, revokeKey } from '@podpath/store';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import { displayName, idParams, labels, someLabels, timeInput, timestamp, toTimestamp } from '../schemas/common.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

const keyFields = {
  id: z.uuid(),
  name: z.string(),
  role: z.enum(ROLES),
  clusterLabels: labels.nullable().describe('The key sees only the clusters that have all of these labels.'),
  hint: z.string().nullable().describe('How the key begins.'),
  createdAt: timestamp,
  expiresAt: timestamp.nullable(),
  lastUsedAt: timestamp.nullable().describe('To the minute.'),
};

export const keySchema = z.object(keyFields).meta({ id: 'Key' });

export function presentKey(key: Omit<Principal, 'actor'>): z.infer<typeof keySchema> {
  const { id, name, role, clusterLabels, hint } = key;
  return {
    id,
    name,
    role,
    clusterLabels,
    hint,
    createdAt: toTimestamp(key.createdAt),
    expiresAt: toTimestamp(key.expiresAt),
    lastUsedAt: toTimestamp(key.lastUsedAt),
  };
}

const create = defineRoute({
  id: 'createKey',
  method: 'post',
  path: '/v1/keys',
  summary: 'Create an API key',
  permission: 'administer',
  body: z.strictObject({
    name: displayName.default('unnamed'),
    role: z.enum(ROLES),
    clusterLabels: someLabels.optional(),
    expiresAt: timeInput.optional(),
  }),
  status: 201,
  response: z.object({ ...keyFields, key: z.string().describe('Shown only this once.') }),
  async handle({ ctx, body }) {
    if (body.expiresAt !== undefined && body.expiresAt <= ctx.now()) {
      throw new Problem('invalid-request', 'body.expiresAt: Expected a time in the future');
    }
    const { key, secret } = await createKey(ctx, body);
    return { ...presentKey(key), key: secret };
  },
});

const list = defineRoute({
  id: 'listKeys',
  method: 'get',
  path: '/v1/keys',
  summary: 'List the API keys that have not been revoked',
  permission: 'administer',
  query: pageQuery,
  response: listOf(keySchema),
  handle: async ({ ctx, query }) => toList(await listKeys(ctx, query), presentKey),
});

const revoke = defineRoute({
  id: 'revokeKey',
  method: 'delete',
  path: '/v1/keys/{id}',
  summary: 'Revoke an API key',
  permission: 'administer',
  params: idParams,
  problems: ['conflict'],
  async handle({ ctx, params, access }) {
    await revokeKey(ctx, params.id);
    access.forgetAll();
  },
});

export const keyRoutes = [create, list, revoke];
