import { CHANNEL_TYPES, channelType } from '@podpath/alerts';
import { type ClusterIdentity, enabledChannels, getOverview, listClusters } from '@podpath/store';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { unknownRules } from '../known-rules.ts';
import { type AlertKind, alertKinds, coverageOf, uncoveredWarning } from '../routing.ts';
import { labels } from '../schemas/common.ts';
import { labelSelector } from '../schemas/label-selector.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

const alertSeverity = z.enum(['critical', 'warning']);

const share = z.object({
  severities: z.array(alertSeverity),
  rules: z.array(z.string()).nullable().describe('Null for every rule that was asked about.'),
});

export const routingSchema = z
  .object({
    cluster: z.object({ id: z.uuid(), name: z.string(), labels }),
    covered: z.enum(['all', 'some', 'none']).describe('How many kinds of alert reach a channel.'),
    channels: z.array(
      share.extend({ id: z.uuid(), name: z.string(), type: z.enum(CHANNEL_TYPES), fallback: z.boolean() }),
    ),
    hiddenChannels: z.int().describe('How many more would be told, which the caller may not see.'),
    untold: share.nullable().describe('The alerts that reach nobody.'),
  })
  .meta({ id: 'Routing' });

const check = defineRoute({
  id: 'listRouting',
  method: 'get',
  path: '/v1/routing',
  summary: 'Show which channels would be told of a fault in each cluster',
  description: 'Disabled channels do not count. Silences and exceptions are not weighed.',
  permission: 'read',
  query: pageQuery.extend({
    cluster: z.string().max(256).optional().describe('Only this cluster, by id or name.'),
    labels: labelSelector,
    rule: z.string().max(256).optional(),
    severity: alertSeverity.optional(),
  }),
  response: listOf(routingSchema),
  problems: ['not-found'],
  async handle({ ctx, query, warn }) {
    const kinds = alertKinds(query);
    const ruleCount = new Set(kinds.map(({ rule }) => rule)).size;
    const coverage = await coverageOf(ctx, kinds);
    const visible = new Set((await enabledChannels(ctx)).map(({ id }) => id));

    function shareOf(some: AlertKind[]): z.infer<typeof share> {
      const rules = [...new Set(some.map(({ rule }) => rule))];
      return {
        severities: alertSeverity.options.filter((option) => some.some(({ severity }) => severity === option)),
        rules: rules.length < ruleCount ? rules : null,
      };
    }

    function present({ id, name, labels }: ClusterIdentity): z.infer<typeof routingSchema> {
      const cluster = { id, name, labels };
      const { covered, told, untold } = coverage(cluster);
      const channels = [...told]
        .filter(([channel]) => visible.has(channel.id))
        .map(([{ id, name, kind, filter }, some]) => ({
          id,
          name,
          type: channelType(kind),
          fallback: filter.fallback === true,
          ...shareOf(some),
        }))
        .sort((a, b) => a.name.localeCompare(b.name));
      const hiddenChannels = told.size - channels.length;
      return { cluster, covered, channels, hiddenChannels, untold: untold.length > 0 ? shareOf(untold) : null };
    }

    const page =
      query.cluster === undefined
        ? await listClusters(ctx, query.labels, query)
        : { rows: [await getOverview(ctx, query.cluster)] };
    const list = toList(page, ({ cluster }) => present(cluster));
    const uncovered = list.data.filter(({ covered }) => covered === 'none').map(({ cluster }) => cluster.name);
    warn([...unknownRules(query.rule), ...(query.rule || query.severity ? [] : uncoveredWarning(uncovered))]);
    return list;
  },
});

export const routingRoutes = [check];
