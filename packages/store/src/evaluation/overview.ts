import type { Status } from '@podpath/engine';
import { and, asc, count, eq, gt, isNull, max, type SQL, sql } from 'drizzle-orm';
import { hasLabels, type OrgContext, visibleClusters } from '../context.ts';
import { sqlTime } from '../database/sql.ts';
import { REPORTING_WITHIN_MS } from '../ingest/last-seen.ts';
import { type Page, type PageRequest, toPage } from '../paging.ts';
import { found } from '../refusal.ts';
import {
  CLUSTER_SOURCE,
  clusters,
  evaluations,
  type Headline,
  incidents,
  type Labels,
  lastSeen,
  revisions,
} from '../schema/index.ts';
import { type Cluster, isCluster } from '../tenancy/clusters.ts';
import { evaluationDueAt } from './lease.ts';

/** A cluster with its standing, as lists show it. Nothing in it grows with history. */
export interface ClusterOverview {
  cluster: Cluster;
  status: Status;
  headlines: Headline[];
  evaluatedAt: number | null;
  dueAt: number | null;
  nodeCount: number;
  reportingNodes: number;
  lastReportAt: number | null;
  openIncidents: number;
}

function selectOverviews(ctx: OrgContext, condition: SQL | undefined) {
  const isFresh = sql`(${lastSeen.processId} is null or ${lastSeen.at} > ${sqlTime(ctx.now() - REPORTING_WITHIN_MS)})`;
  const heard = ctx.db
    .select({
      lastReportAt: max(lastSeen.at).as('last_report_at'),
      reportingNodes: count(sql`case when ${lastSeen.source} <> ${CLUSTER_SOURCE} and ${isFresh} then 1 end`).as(
        'reporting_nodes',
      ),
    })
    .from(lastSeen)
    .where(eq(lastSeen.clusterId, clusters.id))
    .as('heard');
  const { status, headlines, evaluatedAt, nodeCount } = evaluations;
  return ctx.db
    .select({
      cluster: clusters,
      status,
      headlines,
      evaluatedAt,
      nodeCount,
      dueAt: evaluationDueAt,
      reportingNodes: heard.reportingNodes,
      lastReportAt: heard.lastReportAt,
      openIncidents: ctx.db.$count(incidents, and(eq(incidents.clusterId, clusters.id), isNull(incidents.resolvedAt))),
    })
    .from(clusters)
    .innerJoin(evaluations, eq(evaluations.clusterId, clusters.id))
    .innerJoin(revisions, eq(revisions.clusterId, clusters.id))
    .crossJoinLateral(heard)
    .where(and(visibleClusters(ctx), condition));
}

export async function listClusters(
  ctx: OrgContext,
  labels: Labels | undefined,
  page: PageRequest,
): Promise<Page<ClusterOverview>> {
  const rows = await selectOverviews(
    ctx,
    and(labels && hasLabels(labels), page.cursor && gt(clusters.name, page.cursor.key)),
  )
    .orderBy(asc(clusters.name))
    .limit(page.limit + 1);
  return toPage(rows, page, ({ cluster }) => ({ key: cluster.name }));
}

export async function getOverview(ctx: OrgContext, idOrName: string): Promise<ClusterOverview> {
  return found(await selectOverviews(ctx, isCluster(idOrName)), `cluster ${idOrName}`);
}
