import type { Availability } from '@podpath/api/types';
import { CalendarRange } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { url } from '../api/client.ts';
import { serviceNow } from '../api/clock.ts';
import { useAll } from '../api/queries.ts';
import { labelTerms } from '../lib/labels.ts';
import { useUrlState } from '../lib/url-state.ts';
import { duration } from '../lib/words.ts';
import { Badge } from '../ui/badge.tsx';
import { Select } from '../ui/form.tsx';
import { LabelFilter } from '../ui/label-filter.tsx';
import { PageHead } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';

/** Summaries are kept for 400 days by default. */
const MONTHS_OFFERED = 13;
/** A report reads each cluster's whole month. */
const REFRESH_MS = 300_000;

/** The start of the UTC month that is so many before this one. */
function monthStart(monthsAgo: number): string {
  const now = new Date(serviceNow());
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - monthsAgo)).toISOString();
}

function span(seconds: number | null): string {
  return seconds === null ? '–' : seconds === 0 ? '0' : duration(seconds * 1000);
}

/** Rounded down, so that only a month without a flaw shows as 100%. */
function healthyShare({ seconds }: Availability): string {
  const total = Object.values(seconds).reduce((sum, part) => sum + part, 0);
  return `${Math.floor((seconds.healthy * 100_000) / (total || 1)) / 1000}%`;
}

const COLUMNS: Column<Availability>[] = [
  {
    name: 'Cluster',
    kind: 'lead',
    cell: ({ cluster: { id, name, archivedAt } }) => (
      <>
        <Link className="name" to={url`/clusters/${archivedAt ? id : name}`}>
          {name}
        </Link>{' '}
        {archivedAt && <span className="chip">archived</span>}
      </>
    ),
  },
  { name: 'Healthy', cell: (row) => <b>{healthyShare(row)}</b> },
  { name: 'Degraded', cell: ({ seconds }) => span(seconds.degraded) },
  { name: 'Broken', cell: ({ seconds }) => span(seconds.broken) },
  { name: 'Unknown', cell: ({ seconds }) => span(seconds.unknown) },
  { name: 'Incidents', cell: ({ incidents }) => incidents.opened },
  { name: 'To acknowledge', cell: (row) => span(row.meanSecondsToAcknowledge) },
  { name: 'To resolve', cell: (row) => span(row.meanSecondsToResolve) },
  {
    name: 'Causes and upgrades',
    kind: 'wide',
    cell: ({ causes, upgrades }) => (
      <>
        {causes.map(({ rule, incidents }) => `${rule} (${incidents})`).join(', ')}
        {upgrades.map(({ id, verdict, changes }) => (
          <small key={id}>
            <Badge state={verdict} />{' '}
            {changes.map(({ component, from, to }) => `${component} ${from} → ${to}`).join(', ')}
          </small>
        ))}
      </>
    ),
  },
];

export function AvailabilityReport(): ReactNode {
  const state = useUrlState();
  const months = Array.from({ length: MONTHS_OFFERED }, (_, ago) => monthStart(ago).slice(0, 7));
  const ago = Math.max(0, months.indexOf(state.get('month') ?? ''));
  const query = useAll<Availability>(
    '/v1/availability',
    { from: monthStart(ago), to: monthStart(ago - 1) },
    REFRESH_MS,
  );
  const hasLabels = ({ cluster }: Availability): boolean =>
    state.getAll('label').every((term) => labelTerms(cluster.labels).includes(term));
  const empty = <Empty icon={CalendarRange} title="No cluster to report on" />;
  return (
    <>
      <PageHead title="Availability" />
      <div className="row">
        <Select
          inline
          label="Month (UTC)"
          value={months[ago]}
          options={months.map((month, index) => [month, index === 0 ? `${month}, so far` : month])}
          onChange={({ target }) => state.set({ month: target.value })}
        />
        <LabelFilter clusters={query.data?.map(({ cluster }) => cluster) ?? []} />
      </div>
      <Loaded query={query}>
        {(rows) => (
          <Table columns={COLUMNS} rows={rows.filter(hasLabels)} keyOf={({ cluster }) => cluster.id} empty={empty} />
        )}
      </Loaded>
      <p className="muted">
        Time that podpath did not watch is unknown, and never healthy. Times to acknowledge and to resolve are means.
        For a spreadsheet: <code>podpath report --month {months[ago]} --format csv</code>
      </p>
    </>
  );
}
