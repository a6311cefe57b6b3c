import {
  countHiddenSilences,
  createSilence,
  endSilence,
  getSilence,
  listSilences,
  SILENCE_STATUSES,
  type Silence,
  silenceStatus,
} from '@podpath/store';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import { unknownRules } from '../known-rules.ts';
import { ruleIds } from '../schemas/alerts.ts';
import { actor, idParams, labels, timeInput, timestamp, toTimestamp } from '../schemas/common.ts';
import { pageQuery, partialListOf, toList } from '../schemas/paging.ts';

const LONGEST_SECONDS = 10 * 365 * 86_400;

const name = z.string().min(1).max(256);

// An empty list is refused: from a script whose variable came out empty, it would mute every node or cluster.
const matchers = z
  .strictObject({
    clusters: z.array(name).min(1).max(100).optional().describe('Ids or names.'),
    labels: labels.optional().describe('Clusters that have all of these labels.'),
    nodes: z.array(name).min(1).max(5000).optional().describe('Silences must together name every node at fault.'),
    rules: ruleIds.min(1).optional(),
  })
  .meta({ id: 'SilenceMatchers' });

export const silenceSchema = z
  .object({
    id: z.uuid(),
    status: z.enum(SILENCE_STATUSES),
    matchers,
    comment: z.string(),
    startsAt: timestamp,
    endsAt: timestamp,
    createdAt: timestamp,
    createdBy: actor,
  })
  .meta({ id: 'Silence' });

function presentSilence(silence: Silence, now: number): z.infer<typeof silenceSchema> {
  const { id, matchers, comment, createdBy } = silence;
  return {
    id,
    status: silenceStatus(silence, now),
    matchers,
    comment,
    startsAt: toTimestamp(silence.startsAt),
    endsAt: toTimestamp(silence.endsAt),
    createdAt: toTimestamp(silence.createdAt),
    createdBy,
  };
}

const create = defineRoute({
  id: 'createSilence',
  method: 'post',
  path: '/v1/silences',
  summary: 'Silence matching alerts for a time',
  permission: 'respond',
  body: z.strictObject({
    matchers: matchers.refine(
      (given) => Object.values(given).some((matcher) => Object.keys(matcher).length > 0),
      'Expected at least one of clusters, labels, nodes and rules',
    ),
    comment: z.string().max(1000).default(''),
    startsAt: timeInput.optional().describe('By default, now.'),
    endsAt: timeInput.optional(),
    durationSeconds: z
      .int()
      .min(1)
      .max(LONGEST_SECONDS)
      .optional()
      .describe("In place of endsAt, by the service's clock."),
  }),
  status: 201,
  response: silenceSchema,
  problems: ['conflict', 'not-found'],
  async handle({ ctx, body, services, warn }) {
    warn(unknownRules(body.matchers.rules));
    const now = ctx.now();
    const { matchers, comment, startsAt = now, durationSeconds } = body;
    if ((body.endsAt === undefined) === (durationSeconds === undefined)) {
      throw new Problem('invalid-request', 'body.endsAt: Expected either endsAt or durationSeconds');
    }
    const endsAt = body.endsAt ?? Math.min(startsAt + (durationSeconds ?? 0) * 1000, Date.UTC(9999));
    if (endsAt <= Math.max(startsAt, now)) {
      throw new Problem('invalid-request', 'body.endsAt: Expected a time in the future, and after startsAt');
    }
    const silence = await createSilence(ctx, { matchers, comment, startsAt, endsAt });
    services.waker.wake('notify', ctx.orgId);
    return presentSilence(silence, now);
  },
});

const list = defineRoute({
  id: 'listSilences',
  method: 'get',
  path: '/v1/silences',
  summary: 'List the silences, newest first',
  permission: 'read',
  query: pageQuery.extend({ status: z.enum(SILENCE_STATUSES).optional() }),
  response: partialListOf(silenceSchema),
  handle: async ({ ctx, query }) => ({
    ...toList(await listSilences(ctx, query.status, query), (silence) => presentSilence(silence, ctx.now())),
    hidden: (await countHiddenSilences(ctx)) || undefined,
  }),
});

const get = defineRoute({
  id: 'getSilence',
  method: 'get',
  path: '/v1/silences/{id}',
  summary: 'Show a silence',
  permission: 'read',
  params: idParams,
  response: silenceSchema,
  handle: async ({ ctx, params }) => presentSilence(await getSilence(ctx, params.id), ctx.now()),
});

const end = defineRoute({
  id: 'endSilence',
  method: 'delete',
  path: '/v1/silences/{id}',
  summary: 'End a silence now',
  permission: 'respond',
  params: idParams,
  async handle({ ctx, params, services }) {
    await endSilence(ctx, params.id);
    services.waker.wake('notify', ctx.orgId);
  },
});

export const silenceRoutes = [create, list, get, end];
