import type { Exception } from '@podpath/api/types';
import { ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { request, url } from '../api/client.ts';
import { useAll, usePermissions } from '../api/queries.ts';
import { someOf } from '../lib/words.ts';
import { Badge } from '../ui/badge.tsx';
import { ConfirmButton } from '../ui/dialog.tsx';
import { LabelChips, PageHead } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';

const COLUMNS: Column<Exception>[] = [
  { name: 'Status', kind: 'lead', cell: ({ status }) => <Badge state={status === 'ended' ? 'ended' : 'accepted'} /> },
  {
    name: 'Finding',
    kind: 'wide',
    cell: ({ name, rule, severity, nodes, reason }) => (
      <>
        <b>{rule}</b> on {nodes ? someOf(nodes) : 'any node'}
        {severity === 'warning' && ', while it is only a warning'}
        <small>
          {name}: {reason}
        </small>
      </>
    ),
  },
  {
    name: 'Clusters',
    cell: ({ cluster, labels }) =>
      cluster ? <Link to={url`/clusters/${cluster.name}`}>{cluster.name}</Link> : <LabelChips labels={labels ?? {}} />,
  },
  { name: 'Owner', cell: ({ owner }) => owner },
  { name: 'Ends', cell: ({ endsAt }) => <When time={endsAt} /> },
];

const ACTIONS: Column<Exception> = {
  name: 'Actions',
  kind: 'actions',
  cell: ({ id, name }) => (
    <ConfirmButton verb="Remove" title={`Remove ${name}?`} act={() => request('DELETE', url`/v1/exceptions/${id}`)}>
      If its fault is still there, it alerts now.
    </ConfirmButton>
  ),
};

const NONE = (
  <Empty icon={ShieldCheck} title="No finding has been accepted">
    <p>
      An admin can accept a known finding on its cluster's page. It then counts for neither alerts, status nor gate.
    </p>
  </Empty>
);

export function Exceptions(): ReactNode {
  const query = useAll<Exception>('/v1/exceptions');
  const columns = usePermissions().manage ? [...COLUMNS, ACTIONS] : COLUMNS;
  return (
    <>
      <PageHead title="Exceptions" />
      <Loaded query={query}>
        {(rows) => <Table columns={columns} rows={rows} keyOf={({ id }) => id} empty={NONE} />}
      </Loaded>
    </>
  );
}
