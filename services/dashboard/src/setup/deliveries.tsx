import type { Delivery } from '@podpath/api/types';
import { Send, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { request, url } from '../api/client.ts';
import { usePages, usePermissions } from '../api/queries.ts';
import { useUrlState } from '../lib/url-state.ts';
import { milliseconds } from '../lib/words.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Badge } from '../ui/badge.tsx';
import { Choices } from '../ui/form.tsx';
import { Prose } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';

const STATUSES = ['all', 'delivered', 'pending', 'held', 'failed', 'skipped'] as const;

function LastAttempt({ delivery: { attempts, nextAttemptAt, heldBecause } }: { delivery: Delivery }): ReactNode {
  const last = attempts.at(-1);
  if (heldBecause)
    return (
      <>
        Held until its channel is enabled or edited<small>{heldBecause}</small>
      </>
    );
  if (!last) return <span className="muted">Not tried</span>;
  return (
    <>
      {last.error ?? `HTTP ${last.httpStatus}`}
      <small>
        Attempt {last.number}, took {milliseconds(last.durationMs)}
        {nextAttemptAt && (
          <>
            ; next <When time={nextAttemptAt} />
          </>
        )}
      </small>
    </>
  );
}

function Subject({ delivery: { kind, incidentId, subject } }: { delivery: Delivery }): ReactNode {
  if (!incidentId || !subject) return kind;
  return (
    <>
      <Link to={url`/incidents/${incidentId}`}>incident {kind}</Link> in <b>{subject.cluster.name}</b>
      <small>
        <code>{subject.rule}</code> · <Prose text={subject.summary} />
      </small>
    </>
  );
}

const COLUMNS: Column<Delivery>[] = [
  { name: 'Status', kind: 'lead', cell: ({ status }) => <Badge state={status} /> },
  { name: 'Channel', kind: 'lead', cell: ({ channel }) => <b>{channel.name}</b> },
  { name: 'Message', kind: 'wide', cell: (delivery) => <Subject delivery={delivery} /> },
  { name: 'Last attempt', kind: 'wide', cell: (delivery) => <LastAttempt delivery={delivery} /> },
  { name: 'Made', cell: ({ createdAt }) => <When time={createdAt} /> },
];

const RESEND: Column<Delivery> = {
  name: 'Actions',
  kind: 'actions',
  cell: ({ id, status }) =>
    ['failed', 'delivered'].includes(status) && (
      <ActionButton act={() => request('POST', url`/v1/deliveries/${id}/resend`)}>Resend</ActionButton>
    ),
};

const NO_DELIVERIES = (
  <Empty icon={Send} title="No deliveries">
    <p>Every message to a channel is listed here, with what came of it.</p>
  </Empty>
);

export function Deliveries(): ReactNode {
  const state = useUrlState();
  const status = state.oneOf('status', STATUSES);
  const channel = state.get('channel');
  const query = usePages<Delivery>('/v1/deliveries', { channel, status: status === 'all' ? undefined : status });
  const columns = usePermissions().administer ? [...COLUMNS, RESEND] : COLUMNS;
  return (
    <>
      <div className="row">
        <Choices label="Status" choices={STATUSES} chosen={status} choose={(choice) => state.set({ status: choice })} />
        {channel && (
          <button type="button" onClick={() => state.set({ channel: undefined })}>
            Only {channel} <X aria-label="remove" />
          </button>
        )}
      </div>
      <Loaded query={query}>
        {(rows) => <Table columns={columns} rows={rows} keyOf={({ id }) => id} empty={NO_DELIVERIES} />}
      </Loaded>
    </>
  );
}
