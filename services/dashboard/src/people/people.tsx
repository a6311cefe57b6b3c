import type { Session, SignIn } from '@podpath/api/types';
import { Users } from 'lucide-react';
import type { ReactNode } from 'react';
import { request, url } from '../api/client.ts';
import { useAll, useGet, usePermissions } from '../api/queries.ts';
import { labelTerms } from '../lib/labels.ts';
import { NeedsKey } from '../setup/frame.tsx';
import { ConfirmButton, DialogButton } from '../ui/dialog.tsx';
import { Card, LabelChips } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';
import { ProviderForm } from './provider-form.tsx';

const COLUMNS: Column<Session>[] = [
  {
    name: 'Person',
    kind: 'wide',
    cell: ({ name, client }) => (
      <>
        <b>{name}</b>
        <small>{client === 'cli' ? 'on the command line' : 'in a browser'}</small>
      </>
    ),
  },
  { name: 'Role', cell: ({ role }) => role },
  { name: 'Clusters', cell: ({ clusterLabels }) => (clusterLabels ? <LabelChips labels={clusterLabels} /> : 'all') },
  { name: 'Signed in', cell: ({ createdAt }) => <When time={createdAt} /> },
  { name: 'Expires', cell: ({ expiresAt }) => <When time={expiresAt} /> },
  {
    name: 'Actions',
    kind: 'actions',
    cell: ({ id, name }) => (
      <ConfirmButton
        verb="End"
        title={`End this session of ${name}?`}
        act={() => request('DELETE', url`/v1/sessions/${id}`)}
      >
        They can sign in again for as long as the provider lets them.
      </ConfirmButton>
    ),
  },
];

function ProviderCard({ provider, redirectUri }: SignIn): ReactNode {
  const tools = (
    <div className="row">
      <DialogButton
        label={provider ? 'Edit' : 'Set up'}
        title="OpenID provider"
        className={provider ? undefined : 'primary'}
      >
        {(close) => <ProviderForm provider={provider ?? undefined} close={close} />}
      </DialogButton>
      {provider && (
        <ConfirmButton verb="Turn off" title="Turn sign-in off?" act={() => request('DELETE', '/v1/sign-in')}>
          Everyone is signed out, and only API keys work.
        </ConfirmButton>
      )}
    </div>
  );
  return (
    <Card title="Single sign-on" tools={tools}>
      <p>
        {provider ? `People sign in at ${provider.issuer}.` : 'Let people sign in with your OpenID provider.'} The
        redirect URI to register there is <code>{redirectUri}</code>.
      </p>
      <ol>
        {provider?.groups.map(({ group, role, clusterLabels }, index) => (
          <li key={index}>
            <b>{group}</b>: {role} of {clusterLabels ? labelTerms(clusterLabels).join(', ') : 'all clusters'}
          </li>
        ))}
      </ol>
    </Card>
  );
}

function SignInAndSessions(): ReactNode {
  const sessions = useAll<Session>('/v1/sessions');
  const empty = <Empty icon={Users} title="Nobody is signed in" />;
  return (
    <>
      <Loaded query={useGet<SignIn>('/v1/sign-in')}>{(signIn) => <ProviderCard {...signIn} />}</Loaded>
      <Loaded query={sessions}>
        {(rows) => <Table columns={COLUMNS} rows={rows} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
    </>
  );
}

export function People(): ReactNode {
  return usePermissions().administer ? (
    <SignInAndSessions />
  ) : (
    <NeedsKey kind="an admin who is not limited to some clusters" />
  );
}
