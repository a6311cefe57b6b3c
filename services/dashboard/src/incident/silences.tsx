import type { Cluster, Silence } from '@podpath/api/types';
import { Bell } from 'lucide-react';
import type { ReactNode } from 'react';
import { request, url } from '../api/client.ts';
import { SLOW_REFRESH_MS, useAll, usePages, usePermissions } from '../api/queries.ts';
import { labelTerms } from '../lib/labels.ts';
import { someOf } from '../lib/words.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Badge } from '../ui/badge.tsx';
import { Hidden, useHidden } from '../ui/hidden.tsx';
import { PageHead } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';

function describe({ clusters, labels, nodes, rules }: Silence['matchers'], known: Cluster[]): string {
  const names = clusters?.map((id) => known.find((cluster) => cluster.id === id)?.name ?? id);
  const parts = [
    rules ? someOf(rules) : 'Everything',
    nodes && `on ${someOf(nodes)}`,
    names && `in ${someOf(names)}`,
    labels && `where ${labelTerms(labels).join(' and ')}`,
  ];
  return parts.filter(Boolean).join(' ');
}

export function Silences(): ReactNode {
  const query = usePages<Silence>('/v1/silences');
  const clusters = useAll<Cluster>('/v1/clusters', {}, SLOW_REFRESH_MS).data ?? [];
  const hidden = useHidden('/v1/silences');
  const { respond } = usePermissions();
  const columns: Column<Silence>[] = [
    { name: 'Status', kind: 'lead', cell: ({ status }) => <Badge state={status} /> },
    {
      name: 'Silences',
      kind: 'wide',
      cell: ({ matchers, comment }) => (
        <>
          {describe(matchers, clusters)}
          <small>{comment}</small>
        </>
      ),
    },
    { name: 'By', cell: ({ createdBy }) => createdBy.name ?? createdBy.type },
    { name: 'Starts', cell: ({ startsAt }) => <When time={startsAt} /> },
    { name: 'Ends', cell: ({ endsAt }) => <When time={endsAt} /> },
    {
      name: 'Actions',
      kind: 'actions',
      cell: ({ id, status }) =>
        respond &&
        status !== 'ended' && (
          <ActionButton act={() => request('DELETE', url`/v1/silences/${id}`)}>End now</ActionButton>
        ),
    },
  ];
  const empty = (
    <Empty icon={Bell} title={hidden === 0 ? 'Nothing is silenced' : 'No silence that this key can see'}>
      <p>Silence alerts from an incident's page, or from a cluster's before you work on it.</p>
    </Empty>
  );
  return (
    <>
      <PageHead title="Silences" />
      <Hidden amount={hidden} noun="silence" />
      <Loaded query={query}>
        {(rows) => <Table columns={columns} rows={rows} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
    </>
  );
}
