import type { Availability, Upgrade } from '@podpath/api/types';
import Papa from 'papaparse';
import { printable } from './style.ts';
import { type Columns, labelList, renderTable } from './table.ts';

type ClusterUpgrade = Upgrade & { cluster: string };

function nameOf({ cluster: { name, archivedAt } }: Availability): string {
  return archivedAt ? `${name} (archived ${archivedAt.slice(0, 10)})` : name;
}

/** Its two largest units. */
function duration(seconds: number | null): string {
  if (seconds === null) return '';
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ];
  const isSome = (part: string): boolean => !part.startsWith('0');
  const first = parts.findIndex(isSome);
  return first < 0
    ? '0'
    : parts
        .slice(first, first + 2)
        .filter(isSome)
        .join('');
}

/** Of the whole period, and rounded down, so that only a period without a flaw shows as 100%. */
function healthyPercent({ seconds: { healthy, degraded, broken, unknown } }: Availability): number {
  return Math.floor((healthy * 100_000) / (healthy + degraded + broken + unknown || 1)) / 1000;
}

function causesOf({ causes }: Availability): string {
  return causes.map(({ rule, incidents }) => `${rule} (${incidents})`).join(', ');
}

function changesOf({ changes }: Upgrade): string {
  return changes.map(({ component, from, to }) => `${component} ${from} to ${to}`).join(', ');
}

const CLUSTER_COLUMNS: Columns<Availability> = {
  CLUSTER: nameOf,
  HEALTHY: (row) => `${healthyPercent(row)}%`,
  DEGRADED: ({ seconds }) => duration(seconds.degraded),
  BROKEN: ({ seconds }) => duration(seconds.broken),
  UNKNOWN: ({ seconds }) => duration(seconds.unknown),
  INCIDENTS: ({ incidents }) => incidents.opened,
  'TO ACKNOWLEDGE': (row) => duration(row.meanSecondsToAcknowledge),
  'TO RESOLVE': (row) => duration(row.meanSecondsToResolve),
  CAUSES: causesOf,
};

const UPGRADE_COLUMNS: Columns<ClusterUpgrade> = {
  CLUSTER: ({ cluster }) => cluster,
  BEGAN: ({ startedAt }) => startedAt.replace(/:\d\d\.\d+Z$/, 'Z'),
  VERDICT: ({ verdict }) => verdict,
  UPGRADE: changesOf,
};

/** A spreadsheet runs a cell that begins with one of these. papaparse's own pattern misses a cell of several lines. */
const FORMULA = /^\s*[=+\-@]|^[\t\r]/;

const CSV_COLUMNS: Columns<Availability> = {
  cluster: ({ cluster }) => cluster.name,
  labels: ({ cluster }) => labelList(cluster.labels),
  archived_at: ({ cluster }) => cluster.archivedAt,
  from: ({ from }) => from,
  to: ({ to }) => to,
  healthy_percent: healthyPercent,
  healthy_seconds: ({ seconds }) => seconds.healthy,
  degraded_seconds: ({ seconds }) => seconds.degraded,
  broken_seconds: ({ seconds }) => seconds.broken,
  unknown_seconds: ({ seconds }) => seconds.unknown,
  incidents: ({ incidents }) => incidents.opened,
  mean_seconds_to_acknowledge: (row) => row.meanSecondsToAcknowledge,
  mean_seconds_to_resolve: (row) => row.meanSecondsToResolve,
  causes: causesOf,
  upgrades: ({ upgrades }) => upgrades.map((upgrade) => `${changesOf(upgrade)} (${upgrade.verdict})`).join(', '),
};

function csv(rows: Availability[]): string {
  // A spreadsheet that splits at semicolons ignores quotes in the middle of a line, so a formula after one is defused too.
  const cell = (value: unknown): unknown =>
    typeof value === 'string' ? printable(value).replace(/([;\n]"*\s*)(?=[=+\-@])/g, "$1'") : value;
  const data = rows.map((row) => Object.values(CSV_COLUMNS).map((column) => cell(column(row))));
  return Papa.unparse([Object.keys(CSV_COLUMNS), ...data], { escapeFormulae: FORMULA, newline: '\n' });
}

function markdownTable<Row>(rows: readonly Row[], columns: Columns<Row>): string {
  const cell = (value: unknown): string =>
    printable(String(value ?? ''))
      .replaceAll('\n', ' ')
      .replace(/[\\|`*_~[\]<>&!]/g, '\\$&');
  const headings = Object.keys(columns).map((heading) => heading.charAt(0) + heading.slice(1).toLowerCase());
  const body = rows.map((row) => Object.values(columns).map((column) => cell(column(row))));
  return [headings, headings.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function asTables(rows: Availability[], render: typeof markdownTable): string {
  const upgrades = rows.flatMap((row) => row.upgrades.map((upgrade) => ({ ...upgrade, cluster: nameOf(row) })));
  return [
    `From ${rows[0]?.from} to ${rows[0]?.to}. Times to acknowledge and to resolve are means.`,
    render(rows, CLUSTER_COLUMNS),
    ...(upgrades.length > 0 ? [render(upgrades, UPGRADE_COLUMNS)] : []),
  ].join('\n\n');
}

export const AVAILABILITY_FORMATS: Record<'table' | 'csv' | 'markdown', (rows: Availability[]) => string> = {
  table: (rows) => asTables(rows, renderTable),
  markdown: (rows) => asTables(rows, markdownTable),
  csv,
};
