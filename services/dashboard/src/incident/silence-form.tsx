import type { Finding, Incident, Silence } from '@podpath/api/types';
import { BellOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { request } from '../api/client.ts';
import { useAction } from '../api/queries.ts';
import { count, someOf } from '../lib/words.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, Form, Select, type Values } from '../ui/form.tsx';

const HOURS = [1, 4, 12, 24, 72, 168];

interface Subject {
  cluster: Incident['cluster'];
  finding?: Finding;
}

/** By their descriptions, narrowest first. */
function scopesOf({ cluster, finding }: Subject): Map<string, Silence['matchers']> {
  const clusters = [cluster.id];
  const scopes = new Map<string, Silence['matchers']>();
  if (finding) {
    const { rule, nodes } = finding;
    if (nodes.length > 0) scopes.set(`${rule} on ${someOf(nodes, 2)}`, { clusters, rules: [rule], nodes });
    scopes.set(`${rule} anywhere in ${cluster.name}`, { clusters, rules: [rule] });
  }
  return scopes.set(`Everything in ${cluster.name}`, { clusters });
}

function SilenceForm({ close, ...subject }: Subject & { close(): void }): ReactNode {
  const scopes = scopesOf(subject);
  const action = useAction(async ({ scope = '', hours, comment }: Values) => {
    await request('POST', '/v1/silences', {
      matchers: scopes.get(scope),
      durationSeconds: Number(hours) * 3600,
      comment,
    });
    close();
  });
  return (
    <Form action={action} submit="Silence" cancel={close}>
      <p className="muted">Incidents still open and show here, but no channel hears of them.</p>
      <Select label="What" name="scope" options={[...scopes.keys()].map((scope) => [scope, scope])} />
      <Select
        label="For how long"
        name="hours"
        options={HOURS.map((hours) => [String(hours), hours < 24 ? count(hours, 'hour') : count(hours / 24, 'day')])}
      />
      <Field label="Comment" name="comment" maxLength={1000} placeholder="Why, for whoever is on call next" />
    </Form>
  );
}

export function SilenceButton(subject: Subject): ReactNode {
  const label = (
    <>
      <BellOff /> Silence…
    </>
  );
  return (
    <DialogButton label={label} title="Silence alerts">
      {(close) => <SilenceForm {...subject} close={close} />}
    </DialogButton>
  );
}
