import type { Status } from '@podpath/engine';
import type { ClusterState } from '@podpath/snapshot/wire';
import { and, asc, eq, gt, isNotNull, isNull, type SQL, sql } from 'drizzle-orm';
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

/** A cluster with its standing, as lists show it. Nothing in it grows with history, or with its nodes. */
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

/** Who had reported when a cluster was evaluated. */
export interface Heard {
  reportingNodes: number;
  lastReportAt: number | null;
}

/** So many reporters speak about once a second between them. */
const SAMPLED_SOURCES = 24;

/** An evaluation that is later than this no longer vouches for the count that the one before it made. */
const LATE_MS = 10_000;

export function heardIn({ at, timeless, cluster, nodes }: ClusterState): Heard {
  const heard: Heard = { reportingNodes: 0, lastReportAt: cluster?.lastSeenAt ?? null };
  for (const { lastSeenAt } of nodes.values()) {
    if (timeless || at - lastSeenAt < REPORTING_WITHIN_MS) heard.reportingNodes++;
    heard.lastReportAt = Math.max(heard.lastReportAt ?? 0, lastSeenAt);
  }
  return heard;
}

function heardNow(ctx: OrgContext): { reportingNodes: SQL<number>; lastReportAt: SQL<number | null> } {
  const ofCluster = sql`from ${lastSeen} where ${lastSeen.clusterId} = ${clusters.id}`;
  const isFresh = sql`(${lastSeen.processId} is null or ${lastSeen.at} > ${sqlTime(ctx.now() - REPORTING_WITHIN_MS)})`;
  return {
    reportingNodes:
      sql`(select count(*) ${ofCluster} and ${lastSeen.source} <> ${CLUSTER_SOURCE} and ${isFresh})`.mapWith(Number),
    lastReportAt: sql`(select max(${lastSeen.at}) ${ofCluster})`.mapWith(lastSeen.at),
  };
}

/**
 * The same without visiting every node. A node that falls silent or returns calls for an evaluation, so the count of the
 * last one stands; and the latest report is that of the last evaluation or of a few sources, whichever is later.
 */
function heardLately(ctx: OrgContext): ReturnType<typeof heardNow> {
  const exact = heardNow(ctx);
  const { reportingNodes, lastReportAt, nodeCount } = evaluations;
  const mustCount = sql`${reportingNodes} is null or ${nodeCount} < ${SAMPLED_SOURCES} or ${evaluationDueAt} < ${sqlTime(ctx.now() - LATE_MS)}`;
  const sampled = sql`(select max(at) from (
    select ${lastSeen.at} from ${lastSeen} where ${lastSeen.clusterId} = ${clusters.id}
    order by ${lastSeen.source} limit ${SAMPLED_SOURCES}) sample)`;
  return {
    reportingNodes: sql`case when ${mustCount} then ${exact.reportingNodes} else ${reportingNodes} end`.mapWith(Number),
    lastReportAt:
      sql`case when ${mustCount} then ${exact.lastReportAt} else greatest(${lastReportAt}, ${sampled}) end`.mapWith(
        lastSeen.at,
      ),
  };
}

function selectOverviews(ctx: OrgContext, heard: ReturnType<typeof heardNow>, condition: SQL | undefined) {
  const { status, headlines, evaluatedAt, nodeCount } = evaluations;
  return ctx.db
    .select({
      cluster: clusters,
      status,
      headlines,
      evaluatedAt,
      nodeCount,
      dueAt: evaluationDueAt,
      ...heard,
      openIncidents: ctx.db.$count(incidents, and(eq(incidents.clusterId, clusters.id), isNull(incidents.resolvedAt))),
    })
    .from(clusters)
    .innerJoin(evaluations, eq(evaluations.clusterId, clusters.id))
    .innerJoin(revisions, eq(revisions.clusterId, clusters.id))
    .where(and(visibleClusters(ctx), condition));
}

export async function listClusters(
  ctx: OrgContext,
  labels: Labels | undefined,
  page: PageRequest,
  { archived = false } = {},
): Promise<Page<ClusterOverview>> {
  // Archived clusters may share a name.
  const key = archived ? sql`(${clusters.name} || ' ' || ${clusters.id})` : sql`${clusters.name}`;
  const isListed = archived ? isNotNull(clusters.archivedAt) : isNull(clusters.archivedAt);
  const rows = await selectOverviews(
    ctx,
    heardLately(ctx),
    and(isListed, labels && hasLabels(labels), page.cursor && gt(key, page.cursor.key)),
  )
    .orderBy(asc(key))
    .limit(page.limit + 1);
  return toPage(rows, page, ({ cluster: { name, id } }) => ({ key: archived ? `${name} ${id}` : name }));
}

export async function getOverview(ctx: OrgContext, idOrName: string): Promise<ClusterOverview> {
  return found(await selectOverviews(ctx, heardNow(ctx), isCluster(idOrName)), `cluster ${idOrName}`);
}
