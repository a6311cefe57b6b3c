import {
  type MatrixCell,
  matrixOf,
  type NodeSummary,
  nodeSummaries,
  type PodFigures,
  podFiguresOf,
} from '@podpath/engine';
import { entriesOf, type Fact, isCollected, type NodeFacts } from '@podpath/snapshot/wire';
import { forgetNode, found, getCluster, loadSamples, toPage } from '@podpath/store';
import { z } from 'zod';
import { MAX_NODE_BYTES } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { loadOutline } from '../outline.ts';
import { atQuery, clusterParams, timestamp, toTimestamp } from '../schemas/common.ts';
import { ipFamily, probeKind } from '../schemas/findings.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

const addresses = z.array(z.string());
const place = { name: z.string(), zone: z.string().nullable(), pool: z.string().nullable() };

const nodeFields = {
  ...place,
  reporting: z.enum(['fresh', 'stale', 'never']),
  lastSeenAt: timestamp.nullable(),
  ready: z.boolean().nullable(),
  os: z.enum(['linux', 'windows']),
  internalIps: addresses,
  externalIps: addresses,
  podCidrs: addresses,
  versions: z.object({ kubelet: z.string(), kernel: z.string(), os: z.string(), runtime: z.string() }).partial(),
  failingProbes: z.int(),
  lossRatio: z.number().nullable().describe("The share of its round trips to its peers' pods that are lost."),
  latencyMs: z.number().nullable().describe('Their typical time.'),
};

const nodeSchema: z.ZodType<NodeSummary & PodFigures> = z.object(nodeFields).meta({ id: 'Node' });

const factSchema = z.union([
  z.object({ entries: z.array(z.unknown()).readonly(), since: timestamp.nullable() }),
  z.object({ notCollected: z.string() }),
]);

const nodeDetailSchema = z
  .object({
    ...nodeFields,
    remoteAddress: z.string().nullable().describe('Where its reports come from.'),
    facts: z.record(z.string(), factSchema).describe('All that its reporter collected.'),
  })
  .meta({ id: 'NodeDetail' });

const cell = z.object({
  kind: probeKind,
  from: z.string(),
  to: z.string().nullable(),
  address: z.string().nullable(),
  family: ipFamily,
  result: z.enum(['ok', 'fail']),
  quality: z.enum(['passing', 'lossy', 'slow', 'failing']).describe('A lossy or slow path still has the result ok.'),
  lossRatio: z.number().nullable(),
  latencyMs: z.number().nullable(),
  usualLatencyMs: z.number().nullable().describe('Only while the path is slow.'),
});

export const matrixSchema = z
  .object({
    kinds: z
      .array(z.object({ kind: probeKind, failing: z.int(), lossy: z.int(), slow: z.int() }))
      .describe('Every kind that has a result, whichever was asked for.'),
    nodes: z.array(z.object(place)),
    cells: z.array(cell).describe('A pair that is absent was not probed.'),
  })
  .meta({ id: 'Matrix' });

const nodeParams = clusterParams.extend({ node: z.string().min(1).max(253) });

function presentFacts(facts: NodeFacts): Record<string, z.infer<typeof factSchema>> {
  const present = (fact: Fact<unknown>): z.infer<typeof factSchema> =>
    isCollected(fact) ? { entries: entriesOf(fact) ?? [], since: toTimestamp(fact.since ?? null) } : fact;
  return Object.fromEntries(Object.entries(facts).map(([name, fact]) => [name, present(fact)]));
}

function kindsIn(cells: MatrixCell[]): z.infer<typeof matrixSchema>['kinds'] {
  const kinds = new Map<MatrixCell['kind'], ReturnType<typeof kindsIn>[number]>();
  for (const { kind, quality } of cells) {
    const tally = kinds.get(kind) ?? { kind, failing: 0, lossy: 0, slow: 0 };
    if (quality !== 'passing') tally[quality] += 1;
    kinds.set(kind, tally);
  }
  return [...kinds.values()];
}

const forget = defineRoute({
  id: 'forgetNode',
  method: 'delete',
  path: '/v1/clusters/{cluster}/nodes/{node}',
  summary: 'Forget a node that is gone',
  description: 'Only needed without a cluster reporter. The history of the node stays.',
  permission: 'manage',
  params: nodeParams,
  problems: ['conflict'],
  async handle({ ctx, services, params }) {
    const cluster = await getCluster(ctx, params.cluster);
    await forgetNode(ctx, cluster, params.node);
    services.waker.wake('evaluate', cluster.id);
  },
});

export function nodeRoutes(): Route[] {
  const list = defineRoute({
    id: 'listNodes',
    method: 'get',
    path: '/v1/clusters/{cluster}/nodes',
    summary: "List a cluster's nodes by name",
    permission: 'read',
    params: clusterParams,
    query: pageQuery.extend(atQuery.shape),
    response: listOf(nodeSchema),
    problems: ['time-not-kept', 'cluster-too-large'],
    async handle({ services, ctx, params, query }) {
      const cluster = await getCluster(ctx, params.cluster);
      const state = await loadOutline(services, ctx, cluster, query.at);
      const figuresOf = podFiguresOf(state, await loadSamples(ctx, cluster, query.at));
      const rest = nodeSummaries(state).filter(({ name }) => name > (query.cursor?.key ?? ''));
      return toList(
        toPage(rest, query, ({ name }) => ({ key: name })),
        (node) => ({ ...node, ...figuresOf(node.name) }),
      );
    },
  });

  const get = defineRoute({
    id: 'getNode',
    method: 'get',
    path: '/v1/clusters/{cluster}/nodes/{node}',
    summary: 'Show a node, with its facts',
    permission: 'read',
    params: nodeParams,
    query: atQuery,
    response: nodeDetailSchema,
    problems: ['time-not-kept', 'cluster-too-large'],
    async handle({ services, ctx, params: { cluster: name, node }, query: { at } }) {
      const cluster = await getCluster(ctx, name);
      const outline = await loadOutline(services, ctx, cluster, at);
      const figures = podFiguresOf(outline, await loadSamples(ctx, cluster, at))(node);
      const summary = found(
        nodeSummaries(outline).filter((candidate) => candidate.name === node),
        `node ${node} in ${cluster.name}`,
      );
      const source = (await services.states.load(ctx, cluster, { at, sources: [node] })).nodes.get(node);
      if (services.states.bytesOf(cluster, source?.facts ?? {}) > MAX_NODE_BYTES)
        throw new Problem('cluster-too-large', `The limit is ${MAX_NODE_BYTES / 1e6} MB of facts in one reply.`);
      return {
        ...summary,
        ...figures,
        remoteAddress: source?.remoteAddress ?? null,
        facts: presentFacts(source?.facts ?? {}),
      };
    },
  });

  const matrix = defineRoute({
    id: 'getMatrix',
    method: 'get',
    path: '/v1/clusters/{cluster}/matrix',
    summary: 'Show probe results, node by node',
    description:
      'Loss and latency are of the last minute, or for a past time, of the hour around it. For a path in trouble they are since the trouble began.',
    permission: 'read',
    params: clusterParams,
    query: atQuery.extend({ kind: probeKind.optional().describe('Only this kind of probe.') }),
    response: matrixSchema,
    problems: ['time-not-kept', 'cluster-too-large'],
    async handle({ services, ctx, params, query: { at, kind } }) {
      const cluster = await getCluster(ctx, params.cluster);
      const { nodes, cells } = matrixOf(
        await loadOutline(services, ctx, cluster, at),
        await loadSamples(ctx, cluster, at),
      );
      return {
        kinds: kindsIn(cells),
        nodes,
        cells: kind ? cells.filter((candidate) => candidate.kind === kind) : cells,
      };
    },
  });

  return [list, get, forget, matrix];
}
