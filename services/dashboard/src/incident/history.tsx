import type { Incident, IncidentEvent } from '@podpath/api/types';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import { request, url, withQuery } from '../api/client.ts';
import { useAction, useAll, usePermissions } from '../api/queries.ts';
import { moment } from '../lib/words.ts';
import { Field, Form, type Values } from '../ui/form.tsx';
import { Card, Prose } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { ChangeText } from './blame.tsx';

/** The cluster's timeline also shows this much before and after. */
const MARGIN_MS = 30 * 60_000;

function periodAround({ openedAt, resolvedAt, upgrade }: Incident): { from: string; to?: string } {
  const start = Math.min(Date.parse(openedAt), Date.parse(upgrade?.startedAt ?? openedAt));
  return {
    from: new Date(start - MARGIN_MS).toISOString(),
    to: resolvedAt ? new Date(Date.parse(resolvedAt) + MARGIN_MS).toISOString() : undefined,
  };
}

function Entry({
  event: { at, summary, note, finding, changes = [] },
  page,
}: {
  event: IncidentEvent;
  page: string;
}): ReactNode {
  const time = <time dateTime={at}>{moment(at)}</time>;
  return (
    <li>
      {finding ? (
        <Link to={withQuery(page, { at })} title="See the cluster then">
          {time}
        </Link>
      ) : (
        time
      )}
      <div>
        <Prose text={summary} />
        {note && <blockquote>{note}</blockquote>}
        {changes.length > 0 && <small>What changed at recovery:</small>}
        <ul className="evidence">
          {changes.map((change) => (
            <li key={`${change.at} ${change.text}`}>
              <ChangeText change={change} />
            </li>
          ))}
        </ul>
      </div>
    </li>
  );
}

function NoteForm({ id }: { id: string }): ReactNode {
  const [added, setAdded] = useState(0);
  const action = useAction(async ({ note }: Values) => {
    await request('POST', url`/v1/incidents/${id}/notes`, { note });
    setAdded(added + 1);
  });
  // A new key empties the field once its note is stored.
  return (
    <Form key={added} action={action} submit="Add the note">
      <Field
        label="Note"
        name="note"
        required
        maxLength={10_000}
        placeholder="What you found or tried, for whoever is next"
      />
    </Form>
  );
}

export function History({ incident }: { incident: Incident }): ReactNode {
  const query = useAll<IncidentEvent>(url`/v1/incidents/${incident.id}/events`, { details: 'false' });
  const { respond } = usePermissions();
  const page = url`/clusters/${incident.cluster.name}`;
  return (
    <Card
      title="What happened"
      tools={<Link to={withQuery(`${page}/timeline`, periodAround(incident))}>Timeline</Link>}
    >
      <Loaded query={query}>
        {(events) => (
          <ol className="history">
            {events.map((event, index) => (
              <Entry key={index} event={event} page={page} />
            ))}
          </ol>
        )}
      </Loaded>
      {respond && <NoteForm id={incident.id} />}
    </Card>
  );
}
