import {
  type Cluster,
  clustersInUseSince,
  incidentsOpenedIn,
  type OrgContext,
  type Period,
  presentHealth,
  readStatuses,
  readUnwatched,
  readUpgrades,
} from '@podpath/store';
import { z } from 'zod';
import { incidentFigures, secondsByStatus } from '../availability/figures.ts';
import { Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import { labels, timeInput, timestamp, toTimestamp } from '../schemas/common.ts';
import { status, upgradeSchema } from '../schemas/findings.ts';
import { labelSelector } from '../schemas/label-selector.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';
import { isOverdue } from '../standing.ts';

export const availabilitySchema = z
  .object({
    cluster: z.object({ id: z.uuid(), name: z.string(), labels, archivedAt: timestamp.nullable() }),
    from: timestamp,
    to: timestamp.describe('As it was asked for, or the present if that is sooner.'),
    seconds: z
      .record(status, z.int())
      .describe('They add up to the period. Time that was not watched, or is no longer kept, is unknown.'),
    incidents: z
      .object({ opened: z.int(), critical: z.int(), acknowledged: z.int(), resolved: z.int() })
      .describe(
        'Those that opened in the period. One that was accepted, or archived with its cluster, is not resolved.',
      ),
    meanSecondsToAcknowledge: z.int().nullable(),
    meanSecondsToResolve: z.int().nullable(),
    causes: z.array(z.object({ rule: z.string(), incidents: z.int() })).describe('The commonest, up to five.'),
    upgrades: z.array(upgradeSchema).describe('Those that began in the period, newest first.'),
  })
  .meta({ id: 'Availability' });

type Availability = z.infer<typeof availabilitySchema>;

async function unwatchedIn(ctx: OrgContext, cluster: Cluster, period: Period): Promise<Period[]> {
  const { dueAt } = await presentHealth(ctx, cluster);
  const since = cluster.archivedAt ?? (isOverdue(dueAt, ctx.now()) ? dueAt : null);
  return [...(await readUnwatched(ctx, cluster, period)), ...(since === null ? [] : [{ from: since, to: Infinity }])];
}

async function availabilityOf(ctx: OrgContext, cluster: Cluster, period: Period): Promise<Availability> {
  const { id, name, labels, archivedAt } = cluster;
  const upgrades = (await readUpgrades(ctx, cluster, period.from)).map(({ upgrade }) => upgrade);
  return {
    cluster: { id, name, labels, archivedAt: toTimestamp(archivedAt) },
    from: toTimestamp(period.from),
    to: toTimestamp(period.to),
    seconds: secondsByStatus(period, await readStatuses(ctx, cluster, period), await unwatchedIn(ctx, cluster, period)),
    ...incidentFigures(await incidentsOpenedIn(ctx, cluster, period)),
    upgrades: upgrades.filter(
      ({ startedAt }) => Date.parse(startedAt) >= period.from && Date.parse(startedAt) < period.to,
    ),
  };
}

const report = defineRoute({
  id: 'listAvailability',
  method: 'get',
  path: '/v1/availability',
  summary: "Report each cluster's time in each status, its incidents and its upgrades",
  permission: 'read',
  query: pageQuery.extend({ from: timeInput, to: timeInput, labels: labelSelector }),
  response: listOf(availabilitySchema),
  async handle({ ctx, query }) {
    const period = { from: query.from, to: Math.min(query.to, ctx.now()) };
    if (period.from > period.to) {
      const fault = query.from > query.to ? `after to (${toTimestamp(query.to)})` : 'in the future';
      throw new Problem('invalid-request', `from (${toTimestamp(query.from)}) is ${fault}.`);
    }
    const { rows: clusters, next } = await clustersInUseSince(ctx, query, query);
    const rows: Availability[] = [];
    for (const cluster of clusters) rows.push(await availabilityOf(ctx, cluster, period));
    return toList({ rows, next }, (row) => row);
  },
});

export const availabilityRoutes = [report];
