import type { Incident, Matrix, MatrixCell, Path } from '@podpath/api/types';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { request, url, withQuery } from '../api/client.ts';
import { REFRESH_MS } from '../api/queries.ts';
import { count, milliseconds, percent } from '../lib/words.ts';
import { describePath } from '../path/describe.ts';
import { Badge } from '../ui/badge.tsx';
import { type Column, Table } from '../ui/table.tsx';

const MOST_ROWS = 10;

function pathOf({ kind, from, to, family }: MatrixCell): Path {
  return { kind, from, to: to ?? undefined, family };
}

function latencyOf({ latencyMs, usualLatencyMs }: MatrixCell): string {
  if (latencyMs === null) return '–';
  return milliseconds(latencyMs) + (usualLatencyMs === null ? '' : `, usually ${milliseconds(usualLatencyMs)}`);
}

const COLUMNS: Column<MatrixCell>[] = [
  { name: 'Status', kind: 'lead', cell: ({ quality }) => <Badge state={quality} /> },
  { name: 'Path', kind: 'wide', cell: (probe) => describePath(pathOf(probe)) },
  { name: 'Lost', cell: ({ lossRatio }) => (lossRatio === null ? '–' : percent(lossRatio)) },
  { name: 'Round trip', cell: latencyOf },
];

/** The lossy and slow probes that touch an incident's nodes, worst first. A fault that is total lists its own paths. */
export function useTroubledProbes({ cluster, finding }: Incident, at: string | undefined): MatrixCell[] {
  const isOfDns = finding.rule.startsWith('dns');
  const address = withQuery(url`/v1/clusters/${cluster.id}/matrix`, { at, kind: isOfDns ? undefined : 'pod' });
  const { data } = useQuery({
    queryKey: ['troubled', address],
    queryFn: () => request<Matrix>('GET', address),
    enabled: finding.impact.examples.length === 0,
    refetchInterval: at === undefined && 3 * REFRESH_MS,
  });
  const named = new Set<string | null>([...finding.nodes, ...finding.impact.nodes]);
  return (data?.cells ?? [])
    .filter(({ quality, kind }) => (quality === 'lossy' || quality === 'slow') && kind.startsWith('dns') === isOfDns)
    .filter(({ from, to }) => named.size === 0 || named.has(from) || named.has(to))
    .sort(
      (one, other) => (other.lossRatio ?? 0) - (one.lossRatio ?? 0) || (other.latencyMs ?? 0) - (one.latencyMs ?? 0),
    );
}

export function worstPaths(probes: MatrixCell[]): Path[] {
  return probes.slice(0, MOST_ROWS).map(pathOf);
}

export function Figures({ probes: rows }: { probes: MatrixCell[] }): ReactNode {
  if (rows.length === 0) return null;
  return (
    <section className="stack" aria-label="Loss and latency">
      <Table
        columns={COLUMNS}
        rows={rows.slice(0, MOST_ROWS)}
        keyOf={({ from, to, address }) => `${from} ${to} ${address}`}
        empty={null}
      />
      {rows.length > MOST_ROWS && (
        <small>
          These are the worst {MOST_ROWS} of {count(rows.length, 'path')}.
        </small>
      )}
    </section>
  );
}
