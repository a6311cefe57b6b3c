import { ruleCatalogue } from '@podpath/engine';
import {
  createReplay,
  deleteReplay,
  getCluster,
  getReplay,
  listReplays,
  type Replay as StoredReplay,
} from '@podpath/store';
import { z } from 'zod';
import { keptRange } from '../history/range.ts';
import { defineRoute } from '../http/route.ts';
import { clusterParams, idParams, timeInput, toTimestamp } from '../schemas/common.ts';
import { type Replay, replaySchema, untilQuery } from '../schemas/history.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

const replayParams = clusterParams.extend(idParams.shape);

const ruleId = z
  .string()
  .refine((rule) => ruleCatalogue.some(({ id }) => id === rule), 'Expected the id of a rule; /v1/rules lists them');

function statusOf({ error, finishedAt, fence }: StoredReplay): Replay['status'] {
  if (error !== null) return 'failed';
  if (finishedAt !== null) return 'done';
  return fence > 0 ? 'running' : 'queued';
}

function present(replay: StoredReplay): Replay {
  return {
    id: replay.id,
    status: statusOf(replay),
    from: toTimestamp(replay.from),
    to: toTimestamp(replay.to),
    rule: replay.rule,
    progress: { done: replay.done, total: replay.moments.length },
    findings: replay.findings.map((span) => ({
      ...span,
      startedAt: toTimestamp(span.startedAt),
      endedAt: toTimestamp(span.endedAt),
    })),
    error: replay.error,
    createdAt: toTimestamp(replay.createdAt),
    finishedAt: toTimestamp(replay.finishedAt),
  };
}

const create = defineRoute({
  id: 'createReplay',
  method: 'post',
  path: '/v1/clusters/{cluster}/replays',
  summary: "Run today's rules over a stored range",
  description: 'It runs in the background, opens no incident and sends no alert.',
  permission: 'manage',
  params: clusterParams,
  body: z.strictObject({
    from: timeInput.optional().describe('The default is the earliest time that is kept.'),
    to: untilQuery,
    rule: ruleId.optional().describe('Report only this rule.'),
  }),
  status: 202,
  response: replaySchema,
  problems: ['time-not-kept', 'conflict'],
  async handle({ ctx, services, params, body }) {
    const cluster = await getCluster(ctx, params.cluster);
    const range = await keptRange(ctx, cluster, { ...body, to: body.to ?? ctx.now() });
    const replay = await createReplay(ctx, cluster, { ...range, rule: body.rule ?? null });
    services.waker.wake('replay', replay.id);
    return present(replay);
  },
});

const list = defineRoute({
  id: 'listReplays',
  method: 'get',
  path: '/v1/clusters/{cluster}/replays',
  summary: "List a cluster's replays, newest first",
  permission: 'read',
  params: clusterParams,
  query: pageQuery,
  response: listOf(replaySchema),
  async handle({ ctx, params, query }) {
    return toList(await listReplays(ctx, await getCluster(ctx, params.cluster), query), present);
  },
});

const get = defineRoute({
  id: 'getReplay',
  method: 'get',
  path: '/v1/clusters/{cluster}/replays/{id}',
  summary: "Show a replay's progress, and what it has found",
  permission: 'read',
  params: replayParams,
  response: replaySchema,
  async handle({ ctx, params }) {
    return present(await getReplay(ctx, await getCluster(ctx, params.cluster), params.id));
  },
});

const remove = defineRoute({
  id: 'deleteReplay',
  method: 'delete',
  path: '/v1/clusters/{cluster}/replays/{id}',
  summary: 'Delete a replay, which stops it',
  permission: 'manage',
  params: replayParams,
  async handle({ ctx, params }) {
    await deleteReplay(ctx, await getCluster(ctx, params.cluster), params.id);
  },
});

export const replayRoutes = [create, list, get, remove];
