import type { Routing } from '@podpath/api/types';
import { Megaphone } from 'lucide-react';
import type { ReactNode } from 'react';
import { SLOW_REFRESH_MS, useAll } from '../api/queries.ts';
import { count, someOf } from '../lib/words.ts';
import { LabelChips } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';

function shareOf({ severities, rules }: NonNullable<Routing['untold']>): string {
  return `${severities.join(' and ')} alerts${rules ? ` of ${someOf(rules, 3)}` : ''}`;
}

function Told({ covered, channels, hiddenChannels, untold }: Routing): ReactNode {
  if (covered === 'none') return <span className="badge bad">Nobody</span>;
  return (
    <>
      {channels.map((channel) => (
        <div key={channel.id}>
          <b>{channel.name}</b>
          {channel.fallback && ', as the fallback'}: {shareOf(channel)}
        </div>
      ))}
      {hiddenChannels > 0 && <small>{count(hiddenChannels, 'channel')} that you may not see</small>}
      {untold && <small>Nobody is told of {shareOf(untold)}.</small>}
    </>
  );
}

const COLUMNS: Column<Routing>[] = [
  { name: 'Cluster', kind: 'lead', cell: ({ cluster }) => <span className="name">{cluster.name}</span> },
  { name: 'Who is told', kind: 'wide', cell: (row) => <Told {...row} /> },
  { name: 'Labels', cell: ({ cluster }) => <LabelChips labels={cluster.labels} /> },
];

export function RoutingCheck(): ReactNode {
  const query = useAll<Routing>('/v1/routing', {}, SLOW_REFRESH_MS);
  const uncoveredFirst = (a: Routing, b: Routing): number =>
    Number(b.covered === 'none') - Number(a.covered === 'none');
  const empty = <Empty icon={Megaphone} title="No clusters yet" />;
  return (
    <>
      <p className="muted">Who would be told of a fault in each cluster, by the channels that are enabled now.</p>
      <Loaded query={query}>
        {(rows) => (
          <Table
            columns={COLUMNS}
            rows={[...rows].sort(uncoveredFirst)}
            keyOf={({ cluster }) => cluster.id}
            empty={empty}
          />
        )}
      </Loaded>
    </>
  );
}
