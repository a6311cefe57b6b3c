import type { AuditEntry } from '@podpath/api/types';
import { ScrollText, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { usePages, usePermissions } from '../api/queries.ts';
import { useUrlState } from '../lib/url-state.ts';
import { NeedsKey } from '../setup/frame.tsx';
import { Select } from '../ui/form.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';

const KINDS = [
  'channel',
  'cluster',
  'delivery',
  'exception',
  'incident',
  'key',
  'session',
  'sign-in',
  'silence',
  'token',
];

/** A name in the log, which narrows the log to itself. */
function FilterBy({ filter, value }: { filter: 'actor' | 'target'; value: string }): ReactNode {
  const state = useUrlState();
  return (
    <button type="button" className="quiet" title="Show only these" onClick={() => state.set({ [filter]: value })}>
      {value}
    </button>
  );
}

const COLUMNS: Column<AuditEntry>[] = [
  { name: 'When', kind: 'lead', cell: ({ at }) => <When time={at} /> },
  {
    name: 'Who',
    cell: ({ actor: { type, name } }) => (
      <>
        {name && <FilterBy filter="actor" value={name} />} {type !== 'person' && <span className="chip">{type}</span>}
      </>
    ),
  },
  { name: 'Target', cell: ({ target }) => <FilterBy filter="target" value={target.name ?? target.id} /> },
  {
    name: 'Action',
    kind: 'wide',
    cell: ({ action, details }) => (
      <>
        <b>{action}</b>
        <small>
          {Object.entries(details)
            .filter(([, value]) => value !== null)
            .map(([field, value]) => `${field}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
            .join(' · ')}
        </small>
      </>
    ),
  },
];

function AuditLog(): ReactNode {
  const state = useUrlState();
  const filters = { actor: state.get('actor'), target: state.get('target'), action: state.get('action') };
  const query = usePages<AuditEntry>('/v1/audit', filters);
  const empty = <Empty icon={ScrollText} title="No entry matches" />;
  return (
    <>
      <div className="row">
        <Select
          inline
          label="Changes to"
          value={filters.action ?? ''}
          options={[['', 'anything'], ...KINDS.map((kind) => [kind, kind] as const)]}
          onChange={({ target }) => state.set({ action: target.value })}
        />
        {(['actor', 'target'] as const).map(
          (name) =>
            filters[name] && (
              <button
                type="button"
                key={name}
                aria-label={`Remove ${filters[name]}`}
                onClick={() => state.set({ [name]: undefined })}
              >
                {name}: {filters[name]} <X />
              </button>
            ),
        )}
      </div>
      <Loaded query={query}>
        {(rows) => <Table columns={COLUMNS} rows={rows} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
    </>
  );
}

export function Audit(): ReactNode {
  return usePermissions().administer ? <AuditLog /> : <NeedsKey kind="an admin who is not limited to some clusters" />;
}
