import { DESCRIBED_FACTS } from '@podpath/engine';
import { CLUSTER_SOURCE, editsBetween, getCluster, HEALTH_FACT, keptSince } from '@podpath/store';
import { z } from 'zod';
import { listDifferences } from '../history/differences.ts';
import { keptRange } from '../history/range.ts';
import { timelinePage } from '../history/timeline.ts';
import { DIFF_TURNS, TIMELINE_TURNS } from '../http/limits.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { Turns } from '../http/turns.ts';
import { clusterParams, timeInput, toTimestamp } from '../schemas/common.ts';
import { changeSchema, diffSchema, nodeQuery, untilQuery } from '../schemas/history.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

const TIMELINE_FACTS = [HEALTH_FACT, ...DESCRIBED_FACTS];

/** What Kubernetes says of a node is among the cluster's facts. */
function sourcesFor(node: string | undefined): string[] | undefined {
  return node === undefined ? undefined : [CLUSTER_SOURCE, node];
}

const list = (turns: Turns): Route =>
  defineRoute({
    id: 'listChanges',
    method: 'get',
    path: '/v1/clusters/{cluster}/changes',
    summary: "List what changed in a cluster's network, newest first",
    description: 'A page may be short, or empty, and still have a nextCursor.',
    permission: 'read',
    params: clusterParams,
    query: pageQuery.extend({
      from: timeInput.optional().describe('The list goes back no further than what is kept.'),
      to: untilQuery,
      node: nodeQuery,
      fact: z.enum(TIMELINE_FACTS).optional().describe('Only this kind of change.'),
    }),
    response: listOf(changeSchema),
    problems: ['time-not-kept'],
    async handle({ ctx, params, query }) {
      const { node, fact } = query;
      const cluster = await getCluster(ctx, params.cluster);
      const kept = await keptSince(ctx, cluster);
      const from = query.from !== undefined && query.from > (kept ?? Number.POSITIVE_INFINITY) ? query.from : undefined;
      const range = await keptRange(ctx, cluster, { from, to: query.to });
      const wanted = { ...range, node, sources: sourcesFor(node), facts: fact ? [fact] : TIMELINE_FACTS };
      return toList(await turns.take(ctx.orgId, () => timelinePage(ctx, cluster, wanted, query)), (change) => change);
    },
  });

const diff = (turns: Turns): Route =>
  defineRoute({
    id: 'getDiff',
    method: 'get',
    path: '/v1/clusters/{cluster}/diff',
    summary: 'Compare two moments',
    description: 'Counters, and what comes and goes with pods and services, are left out.',
    permission: 'read',
    params: clusterParams,
    query: z.object({ from: timeInput, to: untilQuery, node: nodeQuery }),
    response: diffSchema,
    problems: ['time-not-kept'],
    async handle({ ctx, params, query }) {
      const { node } = query;
      const cluster = await getCluster(ctx, params.cluster);
      const { from, to } = await keptRange(ctx, cluster, query);
      const edits = editsBetween(ctx, cluster, { from, to, sources: sourcesFor(node) });
      const found = await turns.take(ctx.orgId, () => listDifferences(edits, node));
      return { from: toTimestamp(from), to: toTimestamp(to), ...found };
    },
  });

export function changeRoutes(): Route[] {
  return [list(new Turns(TIMELINE_TURNS)), diff(new Turns(DIFF_TURNS))];
}
