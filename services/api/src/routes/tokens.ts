import {
  type ClusterToken,
  DEFAULT_OVERLAP_SECONDS,
  getCluster,
  getClusterInUse,
  listTokens,
  revokeToken,
  rotateToken,
} from '@podpath/store';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { installInstructions, installSchema, replaceTokenInstructions, replaceTokenSchema } from '../install.ts';
import { clusterParams, idParams, timestamp, tokenHash, toTimestamp } from '../schemas/common.ts';
import { listOf, toList } from '../schemas/paging.ts';

const MAX_OVERLAP_SECONDS = 30 * 86_400;

const tokenFields = {
  id: z.uuid(),
  hint: z.string().nullable().describe('How the token begins.'),
  createdAt: timestamp,
  expiresAt: timestamp.nullable(),
  lastUsedAt: timestamp.nullable().describe('To the minute.'),
};

const tokenSchema = z.object(tokenFields).meta({ id: 'Token' });

export const rotationSchema = z.object({
  ...tokenFields,
  token: z.string().optional().describe('Shown only this once.'),
  replace: replaceTokenSchema,
  install: installSchema,
});

function presentToken({ id, hint, createdAt, expiresAt, lastUsedAt }: ClusterToken): z.infer<typeof tokenSchema> {
  return {
    id,
    hint,
    createdAt: toTimestamp(createdAt),
    expiresAt: toTimestamp(expiresAt),
    lastUsedAt: toTimestamp(lastUsedAt),
  };
}

const rotate = defineRoute({
  id: 'rotateToken',
  method: 'post',
  path: '/v1/clusters/{cluster}/tokens',
  summary: "Rotate a cluster's token",
  permission: 'manage',
  params: clusterParams,
  body: z.strictObject({
    overlapSeconds: z
      .int()
      .min(0)
      .max(MAX_OVERLAP_SECONDS)
      .default(DEFAULT_OVERLAP_SECONDS)
      .describe('How long the earlier tokens go on working.'),
    tokenHash: tokenHash.optional(),
  }),
  status: 201,
  response: rotationSchema,
  problems: ['conflict'],
  async handle({ ctx, services, access, params, body }) {
    const { token, secret } = await rotateToken(ctx, await getClusterInUse(ctx, params.cluster), body);
    access.forgetAll();
    return {
      ...presentToken(token),
      token: secret,
      replace: replaceTokenInstructions(services.settings, secret),
      install: installInstructions(services.settings, secret),
    };
  },
});

const list = defineRoute({
  id: 'listTokens',
  method: 'get',
  path: '/v1/clusters/{cluster}/tokens',
  summary: "List a cluster's working tokens",
  permission: 'manage',
  params: clusterParams,
  response: listOf(tokenSchema),
  async handle({ ctx, params }) {
    return toList({ rows: await listTokens(ctx, await getCluster(ctx, params.cluster)) }, presentToken);
  },
});

const revoke = defineRoute({
  id: 'revokeToken',
  method: 'delete',
  path: '/v1/clusters/{cluster}/tokens/{id}',
  summary: "Revoke one of a cluster's tokens",
  permission: 'manage',
  params: clusterParams.extend(idParams.shape),
  async handle({ ctx, access, params }) {
    await revokeToken(ctx, await getCluster(ctx, params.cluster), params.id);
    access.forgetAll();
  },
});

export const tokenRoutes = [rotate, list, revoke];
