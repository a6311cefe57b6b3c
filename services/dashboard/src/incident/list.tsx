import type { Incident } from '@podpath/api/types';
import { CircleCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { url } from '../api/client.ts';
import { usePages } from '../api/queries.ts';
import { useUrlState } from '../lib/url-state.ts';
import { Badge } from '../ui/badge.tsx';
import { Choices } from '../ui/form.tsx';
import { PageHead, Prose } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';
import { Filters, filtersIn } from './filters.tsx';
import { StatusBadge } from './status-badge.tsx';

const STATUSES = ['open', 'resolved', 'all'] as const;

export function IncidentBadge({ incident }: { incident: Incident }): ReactNode {
  return (
    <>
      <StatusBadge incident={incident} />
      {incident.silenced && (
        <>
          {' '}
          <Badge state="silenced" />
        </>
      )}
    </>
  );
}

const COLUMNS: Column<Incident>[] = [
  { name: 'Status', kind: 'lead', cell: (incident) => <IncidentBadge incident={incident} /> },
  {
    name: 'Cluster',
    kind: 'lead',
    cell: ({ cluster }) => (
      <Link className="name" to={url`/clusters/${cluster.name}`}>
        {cluster.name}
      </Link>
    ),
  },
  {
    name: 'Cause',
    kind: 'wide',
    cell: ({ id, finding, upgrade, acknowledgedAt }) => (
      <>
        <Link className="plain-link" to={url`/incidents/${id}`}>
          <Prose text={finding.summary} />
        </Link>
        <small>
          <code>{finding.rule}</code> · {finding.confidence}
          {upgrade && ' · after an upgrade'}
          {acknowledgedAt && ' · acknowledged'}
        </small>
      </>
    ),
  },
  { name: 'Opened', cell: ({ openedAt }) => <When time={openedAt} /> },
];

export function Incidents(): ReactNode {
  const state = useUrlState();
  const filters = filtersIn(state);
  // A period is asked for to look back, and most of what is behind has resolved.
  const chosen = state.oneOf('status', [(filters.from ?? filters.to) ? 'all' : 'open', ...STATUSES]);
  const status = chosen === 'all' ? undefined : chosen;
  const query = usePages<Incident>('/v1/incidents', { ...filters, status });
  const isFiltered = Object.values(filters).some(Boolean);
  const empty = (
    <Empty icon={CircleCheck} title={`No ${status ?? ''} incidents${isFiltered ? ' match' : ''}`}>
      {isFiltered ? (
        <Link to="/incidents">Clear the filters</Link>
      ) : (
        <p>A warning or a critical finding in any cluster opens one.</p>
      )}
    </Empty>
  );
  return (
    <>
      <PageHead title="Incidents">
        <Choices label="Status" choices={STATUSES} chosen={chosen} choose={(choice) => state.set({ status: choice })} />
      </PageHead>
      <Filters />
      <Loaded query={query}>
        {(rows) => <Table columns={COLUMNS} rows={rows} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
    </>
  );
}
