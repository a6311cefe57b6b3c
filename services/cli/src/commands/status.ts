import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster, Health, NodeSummary } from '@podpath/api/types';
import type { Command } from 'commander';
import { clusterOption, type JsonOption, jsonOption, remoteHelp } from '../options.ts';
import { renderDiagnosis } from '../output/diagnosis.ts';
import { nameList, printResult } from '../output/style.ts';
import { printList, relativeTime, renderTable } from '../output/table.ts';
import { get, list, path } from '../remote.ts';
import { parseTime } from '../time.ts';
import { NO_CLUSTERS } from './clusters.ts';

interface Options extends JsonOption {
  cluster?: string;
  at?: string;
}

const WORST_FIRST: readonly Cluster['status'][] = ['broken', 'degraded', 'unknown', 'healthy'];
const PENDING_POLLS = 10;
const PENDING_POLL_MS = 200;

function neverReported(nodes: readonly NodeSummary[]): string[] {
  return nodes.filter((node) => node.reporting === 'never').map((node) => node.name);
}

/** A capture has no figures, and an older service sends none. */
function figure(value: number | null | undefined, format: (value: number) => string): string | undefined {
  return typeof value === 'number' ? format(value) : undefined;
}

function affectedNodes({ headlines }: Cluster): number {
  return headlines.reduce((sum, headline) => sum + (headline.affectedNodes ?? 0), 0);
}

function silenceOf({ silencedUntil, silencedIncidentCount, openIncidentCount }: Cluster): string {
  if (silencedUntil) return `silenced, ends ${relativeTime(silencedUntil)}`;
  return silencedIncidentCount > 0 ? `${silencedIncidentCount} of ${openIncidentCount} incidents silenced` : '';
}

async function showFleet(options: Options): Promise<void> {
  const rows: (Cluster & { neverReported: string[] })[] = [];
  for (const cluster of await list<Cluster>('/v1/clusters')) {
    const isComplete = cluster.reportingNodeCount >= cluster.nodeCount;
    const nodes = isComplete ? [] : await list<NodeSummary>(path`/v1/clusters/${cluster.id}/nodes`);
    rows.push({ ...cluster, neverReported: neverReported(nodes) });
  }
  rows.sort(
    (a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status) || affectedNodes(b) - affectedNodes(a),
  );
  printList(rows, options, NO_CLUSTERS, {
    CLUSTER: (row) => row.name,
    STATUS: (row) => row.status,
    REPORTING: (row) => `${row.reportingNodeCount}/${row.nodeCount}`,
    'LAST REPORT': (row) => relativeTime(row.lastReportAt),
    FINDINGS: (row) => row.headlines.map(({ rule }) => rule).join(','),
    'NEVER REPORTED': (row) => nameList(row.neverReported, 3),
    ALERTS: silenceOf,
  });
}

/** Straight after a push, the evaluation is a moment away. */
async function settledHealth(cluster: string, at: string | undefined, polls = PENDING_POLLS): Promise<Health> {
  const health = await get<Health>(path`/v1/clusters/${cluster}/health`, { at });
  if (!health.pending || polls === 0) return health;
  await sleep(PENDING_POLL_MS);
  return settledHealth(cluster, at, polls - 1);
}

async function showCluster(cluster: string, options: Options): Promise<void> {
  const health = await settledHealth(cluster, options.at);
  const nodes = await list<NodeSummary>(path`/v1/clusters/${cluster}/nodes`, { at: options.at });
  const silence = options.at ? '' : silenceOf(await get<Cluster>(path`/v1/clusters/${cluster}`));
  const atFault = new Set(
    health.findings.flatMap((finding) => (finding.severity === 'info' || finding.accepted ? [] : finding.nodes)),
  );
  const worstFirst = nodes.toSorted((a, b) => Number(atFault.has(b.name)) - Number(atFault.has(a.name)));
  const table = renderTable(worstFirst, {
    NODE: (node) => node.name,
    REPORTING: (node) => node.reporting,
    'LAST REPORT': (node) => relativeTime(node.lastSeenAt),
    'FAILING PROBES': (node) => node.failingProbes,
    LOSS: ({ lossRatio }) => figure(lossRatio, (ratio) => `${(ratio * 100).toFixed(1)}%`),
    LATENCY: ({ latencyMs }) => figure(latencyMs, (time) => `${time.toFixed(1)} ms`),
    KUBELET: (node) => node.versions.kubelet,
    KERNEL: (node) => node.versions.kernel,
    'AT FAULT': (node) => (atFault.has(node.name) ? 'yes' : ''),
  });
  const missing = neverReported(nodes);
  const parts = [
    ...(nodes.length > 0 ? [table] : []),
    ...(missing.length > 0 ? [`Never reported: ${nameList(missing, missing.length)}`] : []),
    ...(silence ? [`Alerts: ${silence}`] : []),
    renderDiagnosis(health),
  ];
  printResult({ ...health, nodes }, options, parts.join('\n\n'));
}

async function run(name: string | undefined, options: Options): Promise<void> {
  const cluster = name ?? options.cluster;
  if (cluster !== undefined) return showCluster(cluster, options);
  if (options.at) throw new Error('--at needs a cluster: podpath status NAME --at TIME');
  return showFleet(options);
}

export function registerStatus(program: Command): void {
  program
    .command('status [cluster]')
    .description("show every cluster, worst first, or one cluster's nodes and diagnosis")
    .addOption(clusterOption())
    .option('--at <time>', 'a past moment: an RFC 3339 time, or an age such as 2h', parseTime)
    .addOption(jsonOption())
    .addHelpText('after', remoteHelp('status', 'status prod', 'status prod --at 2h'))
    .action(run);
}
