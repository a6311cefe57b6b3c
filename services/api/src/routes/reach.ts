import { POLICY_PROTOCOLS, ReachError, type ReachOptions, type ReachPage, type ReachRow, reach } from '@podpath/engine';
import { POLICY_KINDS, policyKindOf, trimPolicy } from '@podpath/snapshot/parse';
import type { ClusterState } from '@podpath/snapshot/wire';
import { answerOnDemand, checkKept, getCluster } from '@podpath/store';
import { z } from 'zod';
import type { BodyLimits } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import { defineRoute, type Route, type RouteRequest } from '../http/route.ts';
import { type TurnLimits, Turns } from '../http/turns.ts';
import { atQuery, clusterParams } from '../schemas/common.ts';
import { pageQuery, toList } from '../schemas/paging.ts';

/** The engine reads these of every node, to learn which CNI runs and which resolver pods ask. */
const LIKELY_FACTS = ['addresses', 'podAddresses', 'podResolver', 'subnetEnv'];

const REACH_TURNS: TurnLimits = { atOnce: 1, waiting: 20, what: 'questions on policies waiting for each organisation' };
/** Room for the JSON of the largest file that the command line reads. */
const PROPOSAL_LIMITS: BodyLimits = { sentBytes: 2 * 2 ** 20, inflatedBytes: 2 * 2 ** 20, values: 250_000 };

const verdict = z.enum(['allowed', 'denied', 'unknown']);
const direction = z.enum(['egress', 'ingress']);
const policies = z.array(z.string()).describe('Those that decide, as KIND NAMESPACE/NAME. Never empty for denied.');

const side = z.object({
  direction,
  verdict,
  policies,
  reason: z.string(),
  misses: z.array(z.string()).optional().describe('Why each rule does not admit the traffic.'),
});

const remedy = z.object({
  direction,
  text: z.string(),
  policy: z.string().optional().describe('The narrowest policy that would admit the traffic, as YAML.'),
});

const connectionSchema: z.ZodType<ReachRow> = z
  .object({
    from: z.string(),
    to: z.string(),
    port: z.int().nullable().describe('Null for ICMP.'),
    protocol: z.enum(POLICY_PROTOCOLS),
    verdict,
    before: verdict.optional().describe('Without the proposed policies.'),
    policies,
    reason: z.string(),
    service: z.string().optional().describe('The service that was asked for. `to` stands behind it.'),
    targetPort: z.int().optional(),
    egress: side.optional().describe('This, ingress and remedies are given unless an end is * or a namespace.'),
    ingress: side.optional(),
    remedies: z.array(remedy).optional(),
  })
  .meta({ id: 'Connection' });

export const reachSchema = z.object({
  data: z.array(connectionSchema),
  nextCursor: z.string().nullable(),
  notes: z.array(z.string()).describe('What limits the answer, or bears on it.'),
});

const end = z.string().max(1000).optional();

const reachQuery = pageQuery.extend({
  ...atQuery.shape,
  from: end.describe('A pod, a workload, a service, a namespace, an address, or * (the default) for every workload.'),
  to: end.describe('As from.'),
  port: z.coerce
    .number()
    .int()
    .min(1)
    .max(65_535)
    .optional()
    .describe('Needed, except for ICMP or a service with one port.'),
  protocol: z.preprocess((word) => String(word).toLowerCase(), z.enum(POLICY_PROTOCOLS)).optional(),
});

const manifest = z
  .looseObject({
    apiVersion: z.string().optional(),
    kind: z.enum([...new Set(POLICY_KINDS.map(({ kind }) => kind))]),
    metadata: z.looseObject({ name: z.string().min(1) }),
  })
  .refine((object) => policyKindOf(object) !== undefined, 'Expected the apiVersion of that kind');

const proposal = z.object({
  policies: z.array(manifest).min(1).describe('Kubernetes objects. Each replaces any policy of its kind and name.'),
});

type Request = RouteRequest<'read', z.infer<typeof clusterParams>, z.infer<typeof reachQuery>, unknown>;

function reachOrRefuse(state: ClusterState, options: ReachOptions): ReachPage {
  try {
    return reach(state, options);
  } catch (error) {
    if (!(error instanceof ReachError)) throw error;
    throw new Problem(error.problem === 'invalid' ? 'invalid-request' : 'not-found', error.message);
  }
}

export function reachRoutes(): Route[] {
  const turns = new Turns(REACH_TURNS);

  async function answer(
    { services, ctx, params, query }: Request,
    proposed?: ReachOptions['proposed'],
  ): Promise<z.infer<typeof reachSchema>> {
    const { at, cursor, from, to, ...question } = query;
    const cluster = await getCluster(ctx, params.cluster);
    if (at !== undefined) await checkKept(ctx, cluster, at);
    const options = { ...question, from: from || undefined, to: to || undefined, after: cursor?.key, proposed };
    const { rows, next, notes } = await turns.take(ctx.orgId, () =>
      answerOnDemand(services.states, ctx, cluster, {
        at,
        likelyFacts: LIKELY_FACTS,
        ask: (state) => reachOrRefuse(state, options),
      }),
    );
    return { ...toList({ rows, next: next === undefined ? undefined : { key: next } }, (row) => row), notes };
  }

  const common = {
    path: '/v1/clusters/{cluster}/reach',
    permission: 'read',
    params: clusterParams,
    query: reachQuery,
    response: reachSchema,
  } as const;
  return [
    defineRoute({
      ...common,
      id: 'getReach',
      method: 'get',
      summary: 'Ask whether network policies allow connections',
      problems: ['time-not-kept', 'cluster-too-large'],
      handle: (request) => answer(request),
    }),
    defineRoute({
      ...common,
      id: 'compareReach',
      method: 'post',
      summary: 'List the connections that proposed policies would open or close',
      description: 'It stores nothing. A page may be short, or empty, and still have a nextCursor.',
      body: proposal,
      bodyLimits: PROPOSAL_LIMITS,
      problems: ['time-not-kept', 'cluster-too-large'],
      handle: (request) =>
        answer(
          request,
          request.body.policies.flatMap((object) => trimPolicy(object) ?? []),
        ),
    }),
  ];
}
