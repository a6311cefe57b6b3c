import type { SignIn } from '@podpath/api/types';
import { type ReactNode, useState } from 'react';
import { request } from '../api/client.ts';
import { useAction } from '../api/queries.ts';
import { formatLabels, parseLabels } from '../lib/labels.ts';
import { Field, Form, Select, type Values } from '../ui/form.tsx';

type Provider = NonNullable<SignIn['provider']>;

const ROLES = ['read-only', 'responder', 'admin'].map((role) => [role, role] as const);

/** A row whose group is left blank is dropped. */
function bodyOf(values: Values, rows: number): object {
  const { name, issuer, clientId, clientSecret, scopes, groupsClaim, hours } = values;
  const groups = Array.from({ length: rows }, (_, row) => ({
    group: values[`group${row}`],
    role: values[`role${row}`],
    clusterLabels: parseLabels(values[`labels${row}`] ?? '', `labels${row}`),
  })).filter(({ group }) => group);
  const sessionSeconds = hours && Math.round(Number(hours) * 3600);
  return { name, issuer, clientId, clientSecret, scopes: scopes?.split(/[\s,]+/), groupsClaim, groups, sessionSeconds };
}

function GroupFields({ row, grant }: { row: number; grant?: Provider['groups'][number] }): ReactNode {
  return (
    <div className="row">
      <Field label={`Group ${row + 1}`} name={`group${row}`} defaultValue={grant?.group} required={row === 0} />
      <Select label="Role" name={`role${row}`} options={ROLES} defaultValue={grant?.role} />
      <Field label="Only clusters labelled" name={`labels${row}`} defaultValue={formatLabels(grant?.clusterLabels)} />
    </div>
  );
}

export function ProviderForm({ provider, close }: { provider?: Provider; close(): void }): ReactNode {
  const [rows, setRows] = useState(provider?.groups.length ?? 1);
  const action = useAction((values: Values) => request('PUT', '/v1/sign-in', bodyOf(values, rows)).then(close));
  return (
    <Form action={action} submit="Save" cancel={close}>
      <Field
        label="Issuer"
        name="issuer"
        type="url"
        required
        defaultValue={provider?.issuer}
        placeholder="https://id.example.com"
      />
      <Field label="Client id" name="clientId" required defaultValue={provider?.clientId} />
      <Field
        label="Client secret"
        name="clientSecret"
        type="password"
        hint={
          provider ? 'Leave it blank to keep it, unless the issuer or the client changes.' : 'A public client has none.'
        }
      />
      <Field label="Scopes" name="scopes" defaultValue={provider?.scopes.join(' ') ?? 'openid email profile groups'} />
      <Field label="Claim that lists the groups" name="groupsClaim" defaultValue={provider?.groupsClaim ?? 'groups'} />
      <Field
        label="Sign-in name"
        name="name"
        defaultValue={provider?.name}
        hint="Optional. What people type to choose this organisation."
      />
      <Field
        label="Hours that a session lasts"
        name="hours"
        type="number"
        step="any"
        min={0}
        defaultValue={(provider?.sessionSeconds ?? 43_200) / 3600}
      />
      <small>A person gets the first of these groups that is theirs. A change signs everyone out.</small>
      {Array.from({ length: rows }, (_, row) => (
        <GroupFields key={row} row={row} grant={provider?.groups[row]} />
      ))}
      <div className="row">
        <button type="button" onClick={() => setRows(rows + 1)}>
          Add a group
        </button>
      </div>
    </Form>
  );
}
