import type { Finding, Health, NodeSummary } from '@podpath/api/types';
import { Server } from 'lucide-react';
import type { ReactNode } from 'react';
import { useAll, useGet } from '../api/queries.ts';
import { useUrlState } from '../lib/url-state.ts';
import { count, milliseconds, percent } from '../lib/words.ts';
import { Badge, type State } from '../ui/badge.tsx';
import { Search } from '../ui/search.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';
import { useCluster } from './context.ts';

const MOST_ROWS = 200;
const WORST_FIRST: State[] = ['at-fault', 'failing', 'stale', 'waiting', 'reporting'];

/** With the rules that hold it at fault. Its own probes may all pass, as when it only drops what others send. */
type Node = NodeSummary & { faults: string[] };

function withFaults(nodes: NodeSummary[], findings: Finding[]): Node[] {
  const faults = findings
    .filter(({ severity, accepted }) => severity !== 'info' && !accepted)
    .map(({ rule, nodes: names }) => ({ rule, names: new Set(names) }));
  return nodes.map((node) => ({
    ...node,
    faults: faults.filter(({ names }) => names.has(node.name)).map(({ rule }) => rule),
  }));
}

function stateOf({ reporting, failingProbes, faults }: Node): State {
  if (faults.length > 0) return 'at-fault';
  if (reporting === 'fresh') return failingProbes > 0 ? 'failing' : 'reporting';
  return reporting === 'stale' ? 'stale' : 'waiting';
}

function twoLines(first: string | undefined, second: (string | null | undefined)[]): ReactNode {
  return (
    <div>
      {first || '–'}
      <small>{second.filter(Boolean).join(' · ')}</small>
    </div>
  );
}

const COLUMNS: Column<Node>[] = [
  {
    name: 'Status',
    kind: 'lead',
    cell: (node) => (
      <div>
        <Badge state={stateOf(node)} />
        <small>{node.faults.join(', ')}</small>
      </div>
    ),
  },
  {
    name: 'Node',
    kind: 'lead',
    cell: ({ name, zone, pool, ready }) => twoLines(name, [ready === false ? 'NotReady' : null, zone, pool]),
  },
  { name: 'Failing probes', cell: ({ failingProbes }) => failingProbes },
  {
    name: 'Loss and latency',
    cell: ({ lossRatio, latencyMs }) =>
      twoLines(lossRatio === null ? undefined : percent(lossRatio), [
        latencyMs === null ? null : milliseconds(latencyMs),
      ]),
  },
  { name: 'Addresses', cell: (node) => twoLines(node.internalIps.join(', '), node.externalIps) },
  { name: 'Pod range', cell: ({ podCidrs: [first, ...others] }) => twoLines(first, others) },
  { name: 'Kubelet', cell: ({ versions }) => twoLines(versions.kubelet, [versions.runtime]) },
  { name: 'System', cell: ({ versions }) => twoLines(versions.os, [versions.kernel]) },
  { name: 'Last report', cell: ({ lastSeenAt }) => <When time={lastSeenAt} /> },
];

export function NodeTable({ nodes, empty }: { nodes: NodeSummary[]; empty: ReactNode }): ReactNode {
  const { api, at } = useCluster();
  const findings = useGet<Health>(`${api}/health`, { at }).data?.findings ?? [];
  const rank = (node: Node): number => WORST_FIRST.indexOf(stateOf(node));
  const rows = withFaults(nodes, findings)
    .sort((one, other) => rank(one) - rank(other) || other.failingProbes - one.failingProbes)
    .slice(0, MOST_ROWS);
  return (
    <>
      <Table columns={COLUMNS} rows={rows} keyOf={({ name }) => name} empty={empty} />
      {nodes.length > rows.length && (
        <p className="muted">
          These are the first {MOST_ROWS} of {count(nodes.length, 'node')}, worst first.
        </p>
      )}
    </>
  );
}

function textOf({ name, zone, pool, internalIps, externalIps, podCidrs, versions }: NodeSummary): string {
  return [name, zone, pool, internalIps, externalIps, podCidrs, Object.values(versions)].join(' ').toLowerCase();
}

export function ClusterNodes(): ReactNode {
  const { api, at } = useCluster();
  const query = useAll<NodeSummary>(`${api}/nodes`, { at });
  const search = useUrlState().get('q')?.trim().toLowerCase() ?? '';
  const empty = <Empty icon={Server} title={search ? 'No node matches' : 'No node has reported'} />;
  return (
    <>
      <div className="toolbar">
        <Search label="Search nodes" />
      </div>
      <Loaded query={query}>
        {(nodes) => <NodeTable nodes={nodes.filter((node) => textOf(node).includes(search))} empty={empty} />}
      </Loaded>
    </>
  );
}
