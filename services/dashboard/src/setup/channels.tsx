import type { Channel, Delivery } from '@podpath/api/types';
import { Megaphone } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { request, url, withQuery } from '../api/client.ts';
import { useAll, usePermissions } from '../api/queries.ts';
import { labelTerms } from '../lib/labels.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Badge, type State } from '../ui/badge.tsx';
import { ConfirmButton, DialogButton } from '../ui/dialog.tsx';
import { Hidden, useHidden } from '../ui/hidden.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { ChannelForm } from './channel-form.tsx';

function stateOf({ enabled, failingSince }: Channel): State {
  if (!enabled) return 'disabled';
  return failingSince ? 'failing' : 'enabled';
}

function describeFilter({ filter }: Channel): string {
  const { labels = {}, anyLabels, clusters = [], severities = [], rules = [], exclude = {}, fallback } = filter;
  const choices = (values: Record<string, string[]> = {}): string[] =>
    Object.entries(values).map(([key, any]) => `${key}=${any.join(' or ')}`);
  const excluded = [...choices(exclude.labels), ...(exclude.clusters ?? []), ...(exclude.rules ?? [])];
  const terms = [...severities, ...labelTerms(labels), ...choices(anyLabels), ...clusters, ...rules];
  const wanted = [...terms, ...excluded.map((term) => `not ${term}`)].join(', ') || 'everything';
  return fallback ? `${wanted}, if no other channel does` : wanted;
}

function TestOutcome({ status, attempts }: Delivery): ReactNode {
  return (
    <>
      <Badge state={status} /> {attempts.at(-1)?.error}
    </>
  );
}

function Actions({ channel }: { channel: Channel }): ReactNode {
  const { id, name, enabled } = channel;
  const path = url`/v1/channels/${id}`;
  return (
    <div className="row">
      <ActionButton
        act={() => request<Delivery>('POST', `${path}/test`)}
        outcome={(delivery) => <TestOutcome {...delivery} />}
      >
        Send a test
      </ActionButton>
      <DialogButton label="Edit" title={`Edit ${name}`}>
        {(close) => <ChannelForm channel={channel} close={close} />}
      </DialogButton>
      <ActionButton act={() => request('PATCH', path, { enabled: !enabled })}>
        {enabled ? 'Disable' : 'Enable'}
      </ActionButton>
      <ConfirmButton verb="Delete" title={`Delete ${name}?`} act={() => request('DELETE', path)}>
        It gets no more alerts. Those that are held for it are lost, with the record of its deliveries. To send them
        somewhere else, edit the channel instead.
      </ConfirmButton>
    </div>
  );
}

const COLUMNS: Column<Channel>[] = [
  { name: 'Status', kind: 'lead', cell: (channel) => <Badge state={stateOf(channel)} /> },
  {
    name: 'Channel',
    kind: 'lead',
    cell: ({ name }) => (
      <Link className="name" to={withQuery('/setup/deliveries', { channel: name })}>
        {name}
      </Link>
    ),
  },
  {
    name: 'Destination',
    kind: 'wide',
    cell: ({ type, target, disabledReason }) => (
      <>
        {type} <span className="muted">to {target}</span>
        <small>{disabledReason}</small>
      </>
    ),
  },
  { name: 'Hears of', cell: describeFilter },
];

const ACTIONS: Column<Channel> = { name: 'Actions', kind: 'actions', cell: (channel) => <Actions channel={channel} /> };

const NO_CHANNELS = (
  <Empty icon={Megaphone} title="No channels yet">
    <p>Until there is one, nobody is told when a cluster breaks.</p>
  </Empty>
);

export function Channels(): ReactNode {
  const query = useAll<Channel>('/v1/channels');
  const hidden = useHidden('/v1/channels');
  const empty = hidden === 0 ? NO_CHANNELS : <Empty icon={Megaphone} title="No channel that this key can see" />;
  const { manage } = usePermissions();
  const columns = manage ? [...COLUMNS, ACTIONS] : COLUMNS;
  return (
    <>
      <div className="row spread">
        <p className="muted">Where alerts go: Slack, PagerDuty, Alertmanager or your own webhook.</p>
        {manage && (
          <DialogButton label="Add a channel" title="Add a channel" className="primary">
            {(close) => <ChannelForm close={close} />}
          </DialogButton>
        )}
      </div>
      <Hidden amount={hidden} noun="channel" />
      <Loaded query={query}>
        {(rows) => <Table columns={columns} rows={rows} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
    </>
  );
}
