import type { Change, Incident, Upgrade } from '@podpath/api/types';
import { CalendarCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { url, withQuery } from '../api/client.ts';
import { useCluster } from '../cluster/context.ts';
import { ChangeText, Versions } from '../incident/blame.tsx';
import { IncidentBadge } from '../incident/list.tsx';
import { count, moment, someOf } from '../lib/words.ts';
import { Badge } from '../ui/badge.tsx';
import { Prose } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import type { History } from './lanes.tsx';

const MOST_UNFOLDED_CHANGES = 3;

interface Event {
  id: string;
  at: string;
  kind: 'Incident' | 'Upgrade' | 'Health' | 'Change' | 'Probes';
  content: ReactNode;
}

function incidentEvent(incident: Incident): Event {
  const content = (
    <p>
      <IncidentBadge incident={incident} />{' '}
      <Link className="plain-link" to={url`/incidents/${incident.id}`}>
        <Prose text={incident.finding.summary} />
      </Link>
    </p>
  );
  return { id: incident.id, at: incident.openedAt, kind: 'Incident', content };
}

function upgradeEvent(upgrade: Upgrade): Event {
  const content = (
    <>
      <p>
        <Badge state={upgrade.verdict} /> on {someOf(upgrade.nodes)}
      </p>
      <Versions upgrade={upgrade} />
    </>
  );
  return { id: upgrade.id, at: upgrade.startedAt, kind: 'Upgrade', content };
}

function ChangeList({ changes, noun = 'change' }: { changes: Change[]; noun?: string }): ReactNode {
  const list = (
    <ul className="evidence">
      {changes.map((change) => (
        <li key={`${change.at} ${change.node} ${change.text}`}>
          <ChangeText change={change} />
        </li>
      ))}
    </ul>
  );
  if (noun === 'change' && changes.length <= MOST_UNFOLDED_CHANGES) return list;
  const nodes = [...new Set(changes.flatMap(({ node }) => node ?? []))].sort();
  return (
    <details>
      <summary>
        {count(changes.length, noun)} {nodes.length > 0 && `on ${someOf(nodes)}`}
      </summary>
      {list}
    </details>
  );
}

/** Probes turn by the dozen in a fault's wake. All that turned between two other events make one folded event. */
function probeEvents(probes: Change[], others: Event[]): Event[] {
  const runs = new Map<number, Change[]>();
  for (const change of probes) {
    const run = others.filter(({ at }) => at <= change.at).length;
    if (!runs.get(run)?.push(change)) runs.set(run, [change]);
  }
  return [...runs.values()].map((changes) => {
    const at = changes.at(-1)?.at ?? '';
    return {
      id: `probes ${at}`,
      at,
      kind: 'Probes',
      content: <ChangeList changes={changes} noun="changed probe result" />,
    };
  });
}

/** The changes of one moment make one event. */
function changeEvents(changes: Change[]): Event[] {
  const events: Event[] = [];
  const byMoment = new Map<string, Change[]>();
  for (const change of changes) {
    const { at, status } = change;
    if (status)
      events.push({
        id: `health ${at}`,
        at,
        kind: 'Health',
        content: (
          <p>
            <Badge state={status} />
          </p>
        ),
      });
    else if (!byMoment.get(at)?.push(change)) byMoment.set(at, [change]);
  }
  for (const [at, together] of byMoment)
    events.push({ id: at, at, kind: 'Change', content: <ChangeList changes={together} /> });
  return events;
}

export function Events({ history: { upgrades, incidents, changes } }: { history: History }): ReactNode {
  const page = url`/clusters/${useCluster().cluster.name}`;
  const isProbe = ({ fact }: Change): boolean => fact === 'probes';
  const others = [
    ...incidents.map(incidentEvent),
    ...upgrades.map(upgradeEvent),
    ...changeEvents(changes.filter((change) => !isProbe(change))),
  ];
  const events = [...others, ...probeEvents(changes.filter(isProbe), others)];
  const columns: Column<Event>[] = [
    { name: 'Event', kind: 'lead', cell: ({ kind }) => kind },
    {
      name: 'When',
      kind: 'lead',
      cell: ({ at }) => (
        <time className="muted" dateTime={at}>
          {moment(at)}
        </time>
      ),
    },
    { name: 'What', kind: 'wide', cell: ({ content }) => <div className="event-text">{content}</div> },
    {
      name: 'See the cluster',
      cell: ({ at }) => (
        <span className="moments">
          <Link to={withQuery(page, { at: new Date(Date.parse(at) - 1).toISOString() })}>just before</Link>
          <Link to={withQuery(page, { at })}>then</Link>
        </span>
      ),
    },
  ];
  return (
    <Table
      columns={columns}
      rows={events.sort((one, other) => other.at.localeCompare(one.at))}
      keyOf={({ id }) => id}
      empty={<Empty icon={CalendarCheck} title="Nothing happened in this period" />}
    />
  );
}
