import { diagnose, probePath, TRACE_PROTOCOLS, type Trace, TraceError, trace } from '@podpath/engine';
import { answerOnDemand, checkKept, getCluster, pastHealth, presentHealth } from '@podpath/store';
import { z } from 'zod';
import { TRACE_TURNS } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { Turns } from '../http/turns.ts';
import { atQuery, clusterParams } from '../schemas/common.ts';
import { ipFamily, probeKind } from '../schemas/findings.ts';

/** A trace reads these of every node, to learn whose an address is. */
const ADDRESS_FACTS = ['addresses', 'podAddresses', 'probe', 'subnetEnv', 'wireguardDevices'];

const end = z.string().min(1).max(1000);

const familyQuery = z.enum(['4', '6']).transform((digit) => (digit === '4' ? 4 : 6));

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

const probePathSchema = z
  .object({
    result: z.enum(['ok', 'fail', 'not-probed']),
    quality: z
      .enum(['passing', 'lossy', 'slow', 'failing'])
      .nullable()
      .describe('Of a lossy or slow probe, `break` is where it suffers.'),
    address: z.string().nullable().describe('What the probe was sent to, if its reporter said.'),
    verdict: z.string(),
    rule: z.string().nullable().describe('Of the finding that accounts for the failure.'),
    trace: z.union([traceSchema, z.null()]).describe('Null where the facts do not say what the probe sent.'),
    break: z
      .object({
        where: z
          .enum(['table', 'step', 'node', 'network', 'onwards'])
          .describe(
            "table: an entry drops it. step, node: the finding's fault is there. onwards: it can be followed no further.",
          ),
        hop: z.int().nullable().describe("Its index in the trace's hops. Null if the walk does not get that far."),
        direction: hop.shape.direction,
        node: z.string().optional(),
      })
      .nullable(),
  })
  .meta({ id: 'ProbePath' });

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
      family: familyQuery.optional(),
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
  const ofProbe = defineRoute({
    id: 'getProbePath',
    method: 'get',
    path: '/v1/clusters/{cluster}/probe-path',
    summary: "Walk one probe's own packet, and say where it breaks",
    description: "The probe's result and the tables are of one moment.",
    permission: 'read',
    params: clusterParams,
    query: atQuery.extend({
      kind: probeKind,
      from: end.describe('The node that sends it.'),
      to: end.optional().describe('Its peer, if it has one.'),
      family: familyQuery.default(4),
      address: end.optional().describe('Where the pair has several probes. The default is one that fails.'),
    }),
    response: probePathSchema,
    problems: ['time-not-kept', 'cluster-too-large'],
    async handle({ services, ctx, params, query: { at, ...question } }) {
      const cluster = await getCluster(ctx, params.cluster);
      if (at !== undefined) await checkKept(ctx, cluster, at);
      const health = await (at === undefined ? presentHealth(ctx, cluster) : pastHealth(ctx, cluster, at));
      const answer = await turns.take(ctx.orgId, () =>
        answerOnDemand(services.states, ctx, cluster, {
          at,
          likelyFacts: [...ADDRESS_FACTS, 'probes', 'heard'],
          // Where late reports have corrected a moment, it is diagnosed afresh, as its health is.
          ask: (state) => probePath(state, question, (health ? health.diagnosis : diagnose(state))?.findings ?? []),
        }),
      );
      return { ...answer, trace: answer.trace && { ...answer.trace } };
    },
  });
  return [get, ofProbe];
}
