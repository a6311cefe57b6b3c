import type { Reach, ReachRow } from '@podpath/api/types';
import { Info, Route } from 'lucide-react';
import type { FormEvent, ReactNode } from 'react';
import { Link } from 'react-router';
import { withQuery } from '../api/client.ts';
import { useGet } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { useUrlState } from '../lib/url-state.ts';
import { Badge } from '../ui/badge.tsx';
import { Field, Select } from '../ui/form.tsx';
import { Card, Prose } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Connection } from './connection.tsx';

const FIELDS = ['from', 'to', 'port', 'protocol'] as const;
type Question = Partial<Record<(typeof FIELDS)[number], string>>;

const PROTOCOLS = ['tcp', 'udp', 'sctp', 'icmp'].map((protocol) => [protocol, protocol.toUpperCase()] as const);
const PAGE_SIZE = 200;

function QuestionForm({ question, ask }: { question: Question; ask(question: Question): void }): ReactNode {
  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const typed = Object.fromEntries(FIELDS.map((name) => [name, String(form.get(name)).trim()]));
    ask({ ...typed, from: typed.from || '*', to: typed.to || '*' });
  }
  return (
    <form className="reach-form" onSubmit={submit}>
      <Field label="From" name="from" placeholder="shop/web" defaultValue={question.from} />
      <Field label="To" name="to" placeholder="shop/db" defaultValue={question.to} />
      <Field label="Port" name="port" type="number" min={1} max={65_535} defaultValue={question.port} />
      <Select
        label="Protocol"
        name="protocol"
        options={[['', 'Default'], ...PROTOCOLS]}
        defaultValue={question.protocol}
      />
      <button type="submit" className="primary">
        Ask
      </button>
    </form>
  );
}

/** The question about one row. A plain name would mean the service, where one shares it. */
function narrowed(row: ReachRow): Question {
  const named = (name: string): string => (name.includes('/') ? `workload:${name}` : name);
  return {
    from: named(row.from),
    to: row.service ?? named(row.to),
    port: row.port?.toString(),
    protocol: row.protocol,
  };
}

function Rows({ rows, at }: { rows: ReachRow[]; at: string | undefined }): ReactNode {
  const columns: Column<ReachRow>[] = [
    {
      name: 'Connection',
      kind: 'lead',
      cell: (row) => <Link to={withQuery('', { ...narrowed(row), at })}>{`${row.from} → ${row.to}`}</Link>,
    },
    { name: 'Verdict', cell: (row) => <Badge state={row.verdict} /> },
    {
      name: 'Decided by',
      kind: 'wide',
      cell: (row) => (row.verdict === 'unknown' ? <Prose text={row.reason} /> : row.policies.join(', ') || 'No policy'),
    },
  ];
  const empty = <Empty icon={Route} title="There is no connection between these ends" />;
  return (
    <Table columns={columns} rows={rows} keyOf={(row) => `${row.from} ${row.to} ${row.targetPort}`} empty={empty} />
  );
}

function Answer({ question }: { question: Question }): ReactNode {
  const { api, at } = useCluster();
  const cursor = useUrlState().get('cursor');
  const query = useGet<Reach>(`${api}/reach`, { ...question, at, cursor, limit: PAGE_SIZE });
  return (
    <Loaded query={query}>
      {({ data, notes, nextCursor }) => (
        <>
          {notes.map((note) => (
            <p key={note} className="notice note">
              <Info />
              <span>{note}</span>
            </p>
          ))}
          {data.length > 0 && data.every((row) => row.egress) ? (
            data.map((row) => <Connection key={`${row.from} ${row.to} ${row.targetPort}`} row={row} />)
          ) : (
            <Rows rows={data} at={at} />
          )}
          {nextCursor && (
            <Link className="button" to={withQuery('', { ...question, at, cursor: nextCursor })}>
              Next page
            </Link>
          )}
        </>
      )}
    </Loaded>
  );
}

export function ReachPage(): ReactNode {
  const url = useUrlState();
  const question: Question = Object.fromEntries(FIELDS.map((name) => [name, url.get(name)]));
  const isAsked = Object.values(question).some(Boolean);
  return (
    <div className="stack">
      <Card title="Do network policies allow it?">
        <div className="stack">
          <QuestionForm
            key={JSON.stringify(question)}
            question={question}
            ask={(asked) => url.set({ ...asked, cursor: undefined })}
          />
          <small>
            Each end is <code>namespace/name</code> (a service, workload or pod), a namespace, <code>host:node</code>,
            an address, or <code>*</code> for every workload.
          </small>
        </div>
      </Card>
      {isAsked && <Answer question={question} />}
    </div>
  );
}
