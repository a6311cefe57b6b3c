import { gate, mayBeWorse, OVER_LIMIT_RULE } from '@podpath/engine';
import { type Cursor, getCluster, openFaults, presentHealth, readUpgrades, toPage } from '@podpath/store';
import { z } from 'zod';
import { catchUp } from '../history/caught-up.ts';
import { checkPast } from '../history/range.ts';
import { riskPage } from '../history/risks.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { loadOutline } from '../outline.ts';
import { clusterParams, timeInput } from '../schemas/common.ts';
import { upgradeSchema } from '../schemas/findings.ts';
import { type Gate, gateSchema, nodeQuery, riskSchema } from '../schemas/history.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';
import { isOverdue } from '../standing.ts';

/** How long an answer waits for reports that have yet to be evaluated. The gate's is under a Lambda gateway's limit. */
const GATE_PATIENCE_MS = 20_000;
const LIST_PATIENCE_MS = 2000;

function notYet(reason: string): Gate {
  return { verdict: 'cannot-tell', reason, pending: true, waitingFor: [], upgrades: [] };
}

export function upgradeRoutes(): Route[] {
  const list = defineRoute({
    id: 'listUpgrades',
    method: 'get',
    path: '/v1/clusters/{cluster}/upgrades',
    summary: "List a cluster's upgrades with their verdicts, newest first",
    permission: 'read',
    params: clusterParams,
    query: pageQuery,
    response: listOf(upgradeSchema),
    async handle({ services, ctx, params, query }) {
      const cluster = await getCluster(ctx, params.cluster);
      await catchUp(services, ctx, cluster, LIST_PATIENCE_MS);
      const all = (await readUpgrades(ctx, cluster)).map(({ upgrade }) => upgrade);
      const cursorOf = ({ id, startedAt }: (typeof all)[number]): Cursor => ({ at: Date.parse(startedAt), key: id });
      const { key, at = Number.POSITIVE_INFINITY } = query.cursor ?? {};
      const last = all.findIndex(({ id }) => id === key);
      const rest = last >= 0 ? all.slice(last + 1) : all.filter(({ startedAt }) => Date.parse(startedAt) < at);
      return toList(toPage(rest, query, cursorOf), (upgrade) => upgrade);
    },
  });

  const ask = defineRoute({
    id: 'getGate',
    method: 'get',
    path: '/v1/clusters/{cluster}/gate',
    summary: 'Ask whether a rollout may go on',
    description: 'It first waits, for up to 20 seconds, until all that has been reported has been evaluated.',
    permission: 'read',
    params: clusterParams,
    query: z.object({
      since: timeInput.describe('When the work began.'),
      node: nodeQuery.describe('Judge this node alone, whether or not its versions changed.'),
      probedAfter: timeInput.optional().describe('When the work ended. Probes that passed before then do not count.'),
    }),
    response: gateSchema,
    problems: ['time-not-kept'],
    async handle({ services, ctx, params, query }) {
      const cluster = await getCluster(ctx, params.cluster);
      if (cluster.archivedAt !== null) return { ...notYet(`${cluster.name} is archived.`), pending: false };
      checkPast('since', query.since, ctx.now());
      checkPast('probedAfter', query.probedAfter, ctx.now());
      // In this order, so that the diagnosis and the upgrades are no older than the state.
      const state = await loadOutline(services, ctx, cluster);
      if (!(await catchUp(services, ctx, cluster, GATE_PATIENCE_MS)))
        return notYet('The latest reports have not been evaluated yet.');
      const { diagnosis, dueAt } = await presentHealth(ctx, cluster);
      if (!diagnosis) return notYet(`${cluster.name} has not reported yet.`);
      if (isOverdue(dueAt, ctx.now())) return notYet("The service's workers have stopped, or are minutes behind.");
      const overLimit = diagnosis.findings.find(({ rule }) => rule === OVER_LIMIT_RULE);
      if (overLimit) return notYet(overLimit.summary);
      const [upgrades, faults] = [await readUpgrades(ctx, cluster, query.since), await openFaults(ctx, cluster)];
      const facts = ['nodes', 'probes', 'counts', 'starved', 'survey'];
      const before = mayBeWorse(state)
        ? await services.states.load(ctx, cluster, { at: query.since, facts })
        : undefined;
      return gate({ ...query, upgrades, faults, state, diagnosis, before });
    },
  });

  const risks = defineRoute({
    id: 'listRisks',
    method: 'get',
    path: '/v1/risks',
    summary: 'List the clusters that have yet to get an upgrade that regressed one like them',
    permission: 'read',
    query: pageQuery,
    response: listOf(riskSchema),
    async handle({ ctx, query }) {
      return toList(await riskPage(ctx, query), (risk) => risk);
    },
  });

  return [list, ask, risks];
}
