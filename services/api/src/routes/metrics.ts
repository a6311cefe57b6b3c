// Written as text, cluster by cluster: a registry would hold an object for each of a fleet's 300,000 series.
import { entriesOf, type ProbeResult, type RecentSamples, type Samples } from '@podpath/snapshot/wire';
import {
  type ClusterOverview,
  type Cursor,
  getOverview,
  listClusters,
  loadSamples,
  type OrgContext,
} from '@podpath/store';
import { z } from 'zod';
import { MAX_PAGE_SIZE } from '../http/limits.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { loadOutline } from '../outline.ts';
import { status } from '../schemas/findings.ts';
import type { Services } from '../services.ts';
import { currentStatus } from '../standing.ts';

type Series = [labels: Record<string, string>, value: number];

interface Standing {
  overview: ClusterOverview;
  /** Of the nodes that are reporting. */
  samples: Map<string, RecentSamples>;
  now: number;
}

interface Family {
  name: string;
  help: string;
  type?: 'counter';
  series(standing: Standing): Series[];
}

function countFindings({ overview: { headlines } }: Standing): Series[] {
  const counts = new Map<string, Series>();
  for (const { rule, severity } of headlines) {
    const key = `${rule} ${severity}`;
    counts.set(key, [{ rule, severity }, (counts.get(key)?.[1] ?? 0) + 1]);
  }
  return [...counts.values()];
}

function successRatios({ samples }: Standing): Series[] {
  return [...samples].flatMap(([node, { kinds }]) =>
    Object.entries(kinds)
      .filter(([, [sent]]) => sent > 0)
      .map(([kind, [sent, lost]]): Series => [{ node, kind }, Math.max(0, 1 - lost / sent)]),
  );
}

function podLatencies({ samples }: Standing): Series[] {
  return [...samples].flatMap(([node, { kinds }]): Series[] => {
    const [sent, lost, rttMicros] = kinds.pod ?? [0, 0, 0];
    return sent > lost && rttMicros > 0 ? [[{ node }, rttMicros / 1e6]] : [];
  });
}

function latencies({ samples }: Standing): Series[] {
  return [...samples].flatMap(([node, { kinds }]) =>
    Object.entries(kinds)
      .filter(([, [sent, lost, rttMicros]]) => sent > lost && rttMicros > 0)
      .map(([kind, [, , rttMicros]]): Series => [{ node, kind }, rttMicros / 1e6]),
  );
}

function totalsOf({ samples }: Standing, pick: (total: [sent: number, lost: number]) => number): Series[] {
  return [...samples].flatMap(([node, { totals = {} }]) =>
    Object.entries(totals).map(([kind, total]): Series => [{ node, kind }, pick(total)]),
  );
}

/** As kube-state-metrics names them. Of two labels that come to the same name, the later one in sort order stays. */
function infoLabels({ overview: { cluster } }: Standing): Series[] {
  const labels = Object.entries(cluster.labels).sort(([a], [b]) => (a < b ? -1 : 1));
  return [[Object.fromEntries(labels.map(([key, value]) => [`label_${key.replace(/\W/g, '_')}`, value])), 1]];
}

const FAMILIES: Family[] = [
  { name: 'podpath_cluster_info', help: "Always 1. It carries the cluster's labels, for joins.", series: infoLabels },
  {
    name: 'podpath_cluster_status',
    help: '1 for the status that the cluster has, and 0 for the others.',
    series: ({ overview, now }) =>
      status.options.map((option) => [{ status: option }, Number(option === currentStatus(overview, now))]),
  },
  { name: 'podpath_findings', help: 'Findings, by rule and severity.', series: countFindings },
  {
    name: 'podpath_open_incidents',
    help: 'Incidents that have not resolved.',
    series: ({ overview }) => [[{}, overview.openIncidents]],
  },
  { name: 'podpath_nodes', help: 'Nodes in the cluster.', series: ({ overview }) => [[{}, overview.nodeCount]] },
  {
    name: 'podpath_reporting_nodes',
    help: 'Nodes that have reported lately.',
    series: ({ overview }) => [[{}, overview.reportingNodes]],
  },
  {
    name: 'podpath_last_report_timestamp_seconds',
    help: "When any of the cluster's reporters last spoke.",
    series: ({ overview: { lastReportAt } }) => (lastReportAt === null ? [] : [[{}, lastReportAt / 1000]]),
  },
  {
    name: 'podpath_probe_success_ratio',
    help: "The share of a node's probes that passed in the last minute, or in its capture.",
    series: successRatios,
  },
  {
    name: 'podpath_pod_latency_seconds',
    help: "The mean round trip of a node's pod probes in the last minute.",
    series: podLatencies,
  },
  {
    name: 'podpath_probe_latency_seconds',
    help: "The mean round trip of a node's probes of one kind in the last minute.",
    series: latencies,
  },
  {
    name: 'podpath_probes_sent_total',
    help: "The scheduled probes that a node's reporter has sent since it started.",
    type: 'counter',
    series: (standing) => totalsOf(standing, ([sent]) => sent),
  },
  {
    name: 'podpath_probes_lost_total',
    help: 'Those of them that got no answer.',
    type: 'counter',
    series: (standing) => totalsOf(standing, ([, lost]) => lost),
  },
];

function toLine(name: string, cluster: string, [labels, value]: Series): string {
  const escaped = (text: string): string => text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
  const pairs = Object.entries({ cluster, ...labels }).map(([key, text]) => `${key}="${escaped(text)}"`);
  return `${name}{${pairs.join(',')}} ${value}\n`;
}

async function* everyCluster(ctx: OrgContext): AsyncGenerator<ClusterOverview> {
  let cursor: Cursor | undefined;
  do {
    const page = await listClusters(ctx, undefined, { limit: MAX_PAGE_SIZE, cursor });
    yield* page.rows;
    cursor = page.next;
  } while (cursor);
}

/** Counts each result once. A capture has no round trips. */
function tally(probes: readonly ProbeResult[]): Samples {
  const kinds: Samples['kinds'] = {};
  for (const { kind, result } of probes) {
    const [sent, lost] = kinds[kind] ?? [0, 0];
    kinds[kind] = [sent + 1, lost + Number(result === 'fail'), 0];
  }
  return { kinds, peers: {} };
}

async function samplesOf(
  ctx: OrgContext,
  overview: ClusterOverview,
  services: Services,
): Promise<Map<string, RecentSamples>> {
  const live = await loadSamples(ctx, overview.cluster);
  if (live.size > 0 || overview.reportingNodes === 0) return live;
  const { timeless, nodes } = await loadOutline(services, ctx, overview.cluster);
  return timeless ? new Map([...nodes].map(([node, { facts }]) => [node, tally(entriesOf(facts.probes) ?? [])])) : live;
}

export function metricRoutes(): Route[] {
  const get = defineRoute({
    id: 'getMetrics',
    method: 'get',
    path: '/v1/metrics',
    summary: "Read Prometheus metrics of the organisation's clusters",
    permission: 'read',
    query: z.object({ cluster: z.string().max(256).optional().describe('Only this cluster, by id or name.') }),
    response: z.string(),
    contentType: 'text/plain',
    problems: ['not-found'],
    async handle({ services, ctx, query, http }) {
      const sections = FAMILIES.map((family) => ({
        ...family,
        parts: [`# HELP ${family.name} ${family.help}\n# TYPE ${family.name} ${family.type ?? 'gauge'}\n`],
      }));
      const overviews = query.cluster === undefined ? everyCluster(ctx) : [await getOverview(ctx, query.cluster)];
      for await (const overview of overviews) {
        const standing = { overview, samples: await samplesOf(ctx, overview, services), now: ctx.now() };
        for (const { name, series, parts } of sections) {
          parts.push(
            series(standing)
              .map((one) => toLine(name, overview.cluster.name, one))
              .join(''),
          );
        }
      }
      const text = sections.flatMap(({ parts }) => parts).join('');
      return http.body(text, 200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' });
    },
  });
  return [get];
}
