import type { Cluster } from '@podpath/api/types';
import { Boxes, Plus, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { url } from '../api/client.ts';
import { useAll, usePermissions } from '../api/queries.ts';
import { Silenced } from '../cluster/silenced.tsx';
import { useUrlState } from '../lib/url-state.ts';
import { count } from '../lib/words.ts';
import { Badge, StateIcon } from '../ui/badge.tsx';
import { Choices } from '../ui/form.tsx';
import { LabelFilter } from '../ui/label-filter.tsx';
import { LabelChips, PageHead, Prose } from '../ui/layout.tsx';
import { Search } from '../ui/search.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';
import { matches, STATUSES, worstFirst } from './filter.ts';
import { Risks } from './risks.tsx';

const STATUS_CHOICES = ['all', ...STATUSES] as const;

function Headline({ cluster }: { cluster: Cluster }): ReactNode {
  const [worst, ...others] = cluster.headlines.filter(({ severity }) => severity !== 'info');
  if (cluster.lastReportAt === null) return <Link to={url`/clusters/${cluster.name}/connect`}>Connect it</Link>;
  if (!worst)
    return <span className="muted">{cluster.status === 'healthy' ? 'No faults' : 'Too few fresh facts to judge'}</span>;
  return (
    <>
      <Prose text={worst.summary} />
      <small>
        <code>{worst.rule}</code>
        {worst.affectedNodes ? ` · affects ${count(worst.affectedNodes, 'node')}` : ''}
        {others.length > 0 && ` · ${count(others.length, 'more finding')}`}
      </small>
    </>
  );
}

const COLUMNS: Column<Cluster>[] = [
  {
    name: 'Status',
    kind: 'lead',
    cell: (cluster) => (
      <div className="chips">
        <Badge state={cluster.status} />
        <Silenced cluster={cluster} />
      </div>
    ),
  },
  {
    name: 'Cluster',
    kind: 'lead',
    cell: ({ name }) => (
      <Link className="name" to={url`/clusters/${name}`}>
        {name}
      </Link>
    ),
  },
  { name: 'Worst finding', kind: 'wide', cell: (cluster) => <Headline cluster={cluster} /> },
  { name: 'Labels', cell: ({ labels }) => <LabelChips labels={labels} /> },
  { name: 'Nodes', cell: ({ nodeCount }) => nodeCount.toLocaleString('en') },
  { name: 'Last report', cell: ({ lastReportAt }) => <When time={lastReportAt} /> },
];

function Clusters({ clusters }: { clusters: Cluster[] }): ReactNode {
  const state = useUrlState();
  const status = state.oneOf('status', STATUS_CHOICES);
  const matching = clusters.filter((cluster) => matches(cluster, state.get('q') ?? '', state.getAll('label')));
  const having = (wanted: string): Cluster[] => matching.filter((cluster) => ['all', cluster.status].includes(wanted));
  return (
    <>
      <div className="toolbar">
        <Search label="Search clusters" />
        <LabelFilter clusters={matching} />
        <Choices
          label="Status"
          choices={STATUS_CHOICES}
          chosen={status}
          choose={(choice) => state.set({ status: choice })}
          show={(choice) => (
            <>
              {choice !== 'all' && (
                <span aria-hidden>
                  <StateIcon state={choice} />
                </span>
              )}
              {choice} <b>{having(choice).length}</b>
            </>
          )}
        />
      </div>
      <Table
        columns={COLUMNS}
        rows={worstFirst(having(status))}
        keyOf={({ id }) => id}
        empty={
          <Empty icon={SearchX} title="No cluster matches">
            <Link to="/">Clear the filters</Link>
          </Empty>
        }
      />
      <Risks />
    </>
  );
}

const NO_CLUSTERS = (
  <div className="card">
    <Empty icon={Boxes} title="No clusters yet">
      <p>
        Add one, and its nodes appear as they report. To look around first, run <code>podpath serve --demo</code>.
      </p>
    </Empty>
  </div>
);

export function Fleet(): ReactNode {
  const query = useAll<Cluster>('/v1/clusters');
  const { manage } = usePermissions();
  return (
    <>
      <PageHead title="Fleet">
        {manage && (
          <Link className="button primary" to="/setup/cluster">
            <Plus /> Add a cluster
          </Link>
        )}
      </PageHead>
      <Loaded query={query}>
        {(clusters) => (clusters.length > 0 ? <Clusters clusters={clusters} /> : NO_CLUSTERS)}
      </Loaded>
    </>
  );
}
