import { type Diagnosis, diagnose, diagnosisInContext, type NotChecked } from '@podpath/engine';
import {
  type Cluster,
  checkKept,
  getCluster,
  type OrgContext,
  oldestPendingCapture,
  pastHealth,
  prepared,
  presentHealth,
  type StateLoader,
} from '@podpath/store';
import { z } from 'zod';
import { catchUp } from '../history/caught-up.ts';
import { PAST_TURNS } from '../http/limits.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { Turns } from '../http/turns.ts';
import { atQuery, clusterParams, timestamp, toTimestamp } from '../schemas/common.ts';
import { findingSchema, notCheckedSchema, status } from '../schemas/findings.ts';
import type { Services } from '../services.ts';
import { currentStatus, isOverdue } from '../standing.ts';

export const healthSchema = z
  .object({
    status,
    evaluatedAt: timestamp.nullable().describe("The moment that was judged: for a capture, the capture's own time."),
    pending: z.boolean().describe('Whether an evaluation is due, so that this may be about to change.'),
    findings: z.array(findingSchema),
    notChecked: z.array(notCheckedSchema),
  })
  .meta({ id: 'Health' });

type Health = z.infer<typeof healthSchema>;

/** A script pushes a capture and asks at once. Live reports are not waited for: more are always on their way. */
const CAPTURE_PATIENCE_MS = 5000;

const NOT_EVALUATED: Diagnosis = {
  status: 'unknown',
  findings: [],
  notChecked: [
    {
      what: 'everything',
      nodes: [],
      reason: 'no report has been evaluated yet',
      collect: "Install the reporters with the cluster's token, or send a capture with `podpath push DIR`.",
    },
  ],
};

const WORKERS_BEHIND: NotChecked = {
  what: 'the latest reports',
  nodes: [],
  reason: "the service's workers have stopped, or are minutes behind",
  collect: 'Have the operator check that `podpath worker` is running.',
};

async function healthNow(services: Services, ctx: OrgContext, cluster: Cluster): Promise<Health> {
  if (await oldestPendingCapture({ ctx, cluster })) await catchUp(services, ctx, cluster, CAPTURE_PATIENCE_MS);
  const { diagnosis, evaluatedAt, dueAt } = await presentHealth(ctx, cluster);
  const { status: judged, findings, notChecked } = diagnosis ?? NOT_EVALUATED;
  const now = ctx.now();
  return {
    status: currentStatus({ status: judged, dueAt }, now),
    evaluatedAt: toTimestamp(evaluatedAt),
    pending: dueAt !== null && dueAt <= now,
    findings,
    notChecked: isOverdue(dueAt, now) ? [WORKERS_BEHIND, ...notChecked] : notChecked,
  };
}

/** What was concluded at the time, unless late reports have since corrected that moment. */
async function healthAt(
  states: StateLoader,
  turns: Turns,
  ctx: OrgContext,
  cluster: Cluster,
  at: number,
): Promise<Health> {
  await checkKept(ctx, cluster, at);
  const past = (await pastHealth(ctx, cluster, at)) ?? {
    at,
    diagnosis: await turns.take(ctx.orgId, async () =>
      diagnose(await prepared(cluster, await states.load(ctx, cluster, { at }))),
    ),
  };
  return { ...past.diagnosis, evaluatedAt: toTimestamp(past.at), pending: false };
}

const get = (turns: Turns): Route =>
  defineRoute({
    id: 'getHealth',
    method: 'get',
    path: '/v1/clusters/{cluster}/health',
    summary: "Show a cluster's diagnosis",
    permission: 'read',
    params: clusterParams,
    query: atQuery,
    response: healthSchema,
    problems: ['time-not-kept', 'cluster-too-large'],
    async handle({ services, ctx, params, query: { at } }) {
      const cluster = await getCluster(ctx, params.cluster);
      const health = await (at === undefined
        ? healthNow(services, ctx, cluster)
        : healthAt(services.states, turns, ctx, cluster, at));
      return diagnosisInContext(health, cluster.kubectlContext);
    },
  });

export function healthRoutes(): Route[] {
  return [get(new Turns(PAST_TURNS))];
}
