import { TRACE_PROTOCOLS, type Trace, TraceError, trace } from '@podpath/engine';
import { answerOnDemand, checkKept, getCluster } from '@podpath/store';
import { z } from 'zod';
import { TRACE_TURNS } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { Turns } from '../http/turns.ts';
import { atQuery, clusterParams } from '../schemas/common.ts';
import { ipFamily } from '../schemas/findings.ts';

/** A trace reads these of every node, to learn whose an address is. */
const ADDRESS_FACTS = ['addresses', 'podAddresses', 'probe', 'subnetEnv', 'wireguardDevices'];

const end = z.string().min(1).max(1000);

const hop = z.object({
  node: z.string().optional().describe('Absent between nodes.'),
  direction: z.enum(['request', 'reply']),
  stage: z.string(),
  verdict: z.enum(['passed', 'dropped', 'unknown']),
  text: z.string(),
  entry: z.string().optional().describe('The route, rule or table entry that decided, as its tool prints it.'),
  packet: z.object({
    family: ipFamily,
    protocol: z.string(),
    source: z.string(),
    destination: z.string(),
    sourcePort: z.int().optional(),
    destinationPort: z.int().optional(),
    size: z.int(),
  }),
  tunnel: z.string().optional().describe("Set while the packet is a tunnel's outer one."),
});

const traceSchema = z
  .looseObject({
    summary: z.string(),
    outcome: z.enum(['delivered', 'dropped', 'unknown']),
    hops: z.array(hop),
    drop: z.object({ node: z.string(), reason: z.string(), text: z.string() }).optional(),
    policy: z
      .object({
        verdict: z.enum(['allowed', 'denied', 'unknown']),
        policies: z.array(z.string()),
        reason: z.string(),
      })
      .optional()
      .describe('What network policies do with the request. Absent where they were not collected.'),
    notChecked: z.array(z.object({ node: z.string(), fact: z.string() })),
  })
  .meta({ id: 'Trace' });

function traceOrRefuse(...question: Parameters<typeof trace>): Trace {
  try {
    return trace(...question);
  } catch (error) {
    if (!(error instanceof TraceError)) throw error;
    throw new Problem(error.problem === 'invalid' ? 'invalid-request' : 'not-found', error.message);
  }
}

export function traceRoutes(): Route[] {
  const turns = new Turns(TRACE_TURNS);
  const get = defineRoute({
    id: 'getTrace',
    method: 'get',
    path: '/v1/clusters/{cluster}/trace',
    summary: "Walk a packet and its reply through the nodes' tables",
    permission: 'read',
    params: clusterParams,
    query: atQuery.extend({
      from: end.describe('A node, a pod, a workload or an address.'),
      to: end.describe("A node, a pod, a workload, a service, a service's DNS name or an address."),
      protocol: z.enum(TRACE_PROTOCOLS).optional(),
      port: z.coerce.number().int().optional(),
      family: z
        .enum(['4', '6'])
        .transform((digit) => (digit === '4' ? 4 : 6))
        .optional(),
      size: z.coerce.number().int().optional().describe('The whole IP packet, in bytes.'),
      backend: end.optional().describe("The address of the service's backend to follow."),
    }),
    response: traceSchema,
    problems: ['time-not-kept', 'cluster-too-large'],
    async handle({ services, ctx, params, query: { at, from, to, ...options } }) {
      const cluster = await getCluster(ctx, params.cluster);
      if (at !== undefined) await checkKept(ctx, cluster, at);
      return turns.take(ctx.orgId, () =>
        answerOnDemand(services.states, ctx, cluster, {
          at,
          likelyFacts: ADDRESS_FACTS,
          ask: (state) => ({ ...traceOrRefuse(state, from, to, options) }),
        }),
      );
    },
  });
  return [get];
}
