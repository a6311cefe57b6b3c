import type { Key } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { request, url } from '../api/client.ts';
import { daysFromNow } from '../api/clock.ts';
import { useAction, useAll, useMe, usePermissions } from '../api/queries.ts';
import { parseLabels } from '../lib/labels.ts';
import { count } from '../lib/words.ts';
import { ConfirmButton, DialogButton } from '../ui/dialog.tsx';
import { Field, Form, Select, type Values } from '../ui/form.tsx';
import { LabelChips } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';
import { NeedsKey } from './frame.tsx';
import { SecretMade } from './secret-made.tsx';

const ROLES: Record<Key['role'], string> = {
  'read-only': 'read-only: sees everything',
  responder: 'responder: also acknowledges and silences',
  admin: 'admin: also changes the set-up',
};

const LIFETIMES_IN_DAYS = [7, 30, 90, 365];

function KeyForm({ close }: { close(): void }): ReactNode {
  const action = useAction(async ({ name, role, labels = '', days }: Values) => {
    const expiresAt = days && daysFromNow(Number(days));
    return request<{ key: string }>('POST', '/v1/keys', { name, role, clusterLabels: parseLabels(labels), expiresAt });
  });
  if (action.data) return <SecretMade secret={action.data.key} what="the key" close={close} />;
  return (
    <Form action={action} submit="Create" cancel={close}>
      <Field label="Name" name="name" required hint="Acknowledgements and the audit log show it." />
      <Select label="Role" name="role" options={Object.entries(ROLES)} />
      <Field
        label="Cluster labels"
        name="labels"
        placeholder="team=apps"
        hint="Optional. It sees only clusters that have all of them."
      />
      <Select
        label="Expires"
        name="days"
        options={[
          ['', 'Never'],
          ...LIFETIMES_IN_DAYS.map((days) => [String(days), `In ${count(days, 'day')}`] as const),
        ]}
      />
    </Form>
  );
}

function KeyTable(): ReactNode {
  const query = useAll<Key>('/v1/keys');
  const ownId = useMe().data?.key.id;
  const columns: Column<Key>[] = [
    {
      name: 'Key',
      kind: 'wide',
      cell: ({ id, name, hint }) => (
        <>
          <b>{name}</b> {id === ownId && <span className="chip">yours</span>}
          <small>{hint && <code>{hint}…</code>}</small>
        </>
      ),
    },
    { name: 'Role', cell: ({ role }) => role },
    { name: 'Clusters', cell: ({ clusterLabels }) => (clusterLabels ? <LabelChips labels={clusterLabels} /> : 'all') },
    { name: 'Last used', cell: ({ lastUsedAt }) => <When time={lastUsedAt} /> },
    { name: 'Expires', cell: ({ expiresAt }) => <When time={expiresAt} /> },
    {
      name: 'Actions',
      kind: 'actions',
      cell: ({ id, name }) => (
        <ConfirmButton verb="Revoke" title={`Revoke ${name}?`} act={() => request('DELETE', url`/v1/keys/${id}`)}>
          {id === ownId
            ? 'You are signed in with this key, and will be signed out.'
            : 'Whatever uses it stops working.'}
        </ConfirmButton>
      ),
    },
  ];
  return (
    <Loaded query={query}>
      {(rows) => <Table columns={columns} rows={rows} keyOf={({ id }) => id} empty={null} />}
    </Loaded>
  );
}

export function Keys(): ReactNode {
  if (!usePermissions().administer) return <NeedsKey kind="an admin key that is not limited to some clusters" />;
  return (
    <>
      <div className="row spread">
        <p className="muted">Keys sign in here, and work with the API and the command line.</p>
        <DialogButton label="Create a key" title="Create a key" className="primary">
          {(close) => <KeyForm close={close} />}
        </DialogButton>
      </div>
      <KeyTable />
    </>
  );
}
