import type { Finding } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { request } from '../api/client.ts';
import { daysFromNow } from '../api/clock.ts';
import { useAction, usePermissions } from '../api/queries.ts';
import { count, someOf } from '../lib/words.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, Form, Select, type Values } from '../ui/form.tsx';
import { When } from '../ui/time.tsx';

const LIFETIMES_IN_DAYS = [1, 7, 30, 90, 365].map((days) => [String(days), `In ${count(days, 'day')}`] as const);

interface AcceptProps {
  clusterId: string;
  finding: Finding;
}

/** It accepts the finding as it stands, so one that spreads or gets worse alerts again. */
function AcceptForm({ clusterId, finding, close }: AcceptProps & { close(): void }): ReactNode {
  const { rule, severity } = finding;
  const atFault = finding.nodes.length > 0 ? finding.nodes : finding.impact.nodes;
  const action = useAction(async ({ reason, owner, days, anywhere }: Values) => {
    const endsAt = days && daysFromNow(Number(days));
    const nodes = anywhere || atFault.length === 0 ? undefined : atFault;
    await request('POST', '/v1/exceptions', { cluster: clusterId, rule, severity, nodes, reason, owner, endsAt });
    close();
  });
  return (
    <Form action={action} submit="Accept" cancel={close}>
      <p>It stays visible here, but alerts nobody, and counts for neither the status nor the gate.</p>
      <Field label="Reason" name="reason" required autoFocus />
      <Field label="Owner" name="owner" hint="Optional. By default, you." />
      {atFault.length > 0 && (
        <Select
          label="Nodes"
          name="anywhere"
          options={[
            ['', `Only ${someOf(atFault)}`],
            ['yes', 'Any node of this cluster'],
          ]}
        />
      )}
      <Select label="Ends" name="days" defaultValue="30" options={[...LIFETIMES_IN_DAYS, ['', 'Never']]} />
    </Form>
  );
}

export function AcceptButton(props: AcceptProps): ReactNode {
  const { accepted, severity, rule } = props.finding;
  if (!usePermissions().manage || accepted || severity === 'info') return null;
  return (
    <DialogButton label="Accept" title={`Accept ${rule}?`}>
      {(close) => <AcceptForm {...props} close={close} />}
    </DialogButton>
  );
}

export function AcceptedNote({ finding: { accepted } }: { finding: Finding }): ReactNode {
  if (!accepted) return null;
  return (
    <p className="muted">
      <Link to="/exceptions">{accepted.name}</Link>, owned by {accepted.owner}: {accepted.reason}
      {accepted.endsAt && (
        <>
          {' '}
          (ends <When time={accepted.endsAt} />)
        </>
      )}
    </p>
  );
}
