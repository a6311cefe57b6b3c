import { type ComponentProps, type ReactNode, useState } from 'react';
import { request } from '../api/client.ts';
import { useAction } from '../api/queries.ts';
import { parseLabels } from '../lib/labels.ts';
import { Field, Form, Select, type Values } from '../ui/form.tsx';
import { SecretMade } from './secret-made.tsx';

type FieldProps = ComponentProps<typeof Field>;

function urlField(placeholder: string): FieldProps {
  return { name: 'url', label: 'URL', type: 'url', required: true, placeholder };
}

const DESTINATIONS: Record<string, { type: string; fields: FieldProps[] }> = {
  'Slack, by incoming webhook': { type: 'slack', fields: [urlField('https://hooks.slack.com/services/…')] },
  'Slack, by bot, with threads': {
    type: 'slack',
    fields: [
      { name: 'token', label: 'Bot token', type: 'password', required: true, hint: 'It needs chat:write.' },
      { name: 'channel', label: 'Slack channel', required: true, hint: 'Invite the bot to it.' },
    ],
  },
  Webhook: { type: 'webhook', fields: [urlField('https://example.com/podpath')] },
  PagerDuty: {
    type: 'pagerduty',
    fields: [
      { name: 'routingKey', label: 'Integration key', type: 'password', required: true },
      { name: 'url', label: 'URL', type: 'url', hint: 'Only for the EU: https://events.eu.pagerduty.com' },
    ],
  },
  Alertmanager: {
    type: 'alertmanager',
    fields: [
      urlField('https://alertmanager.example.com'),
      { name: 'token', label: 'Bearer token', type: 'password', hint: 'Optional.' },
    ],
  },
};

const NAMES = Object.keys(DESTINATIONS);

export function ChannelForm({ close }: { close(): void }): ReactNode {
  const [chosen, choose] = useState(NAMES[0] ?? '');
  const destination = DESTINATIONS[chosen];
  const action = useAction(async ({ labels = '', severity, ...fields }: Values) => {
    const filter = { labels: parseLabels(labels), severities: severity && [severity] };
    const body = { type: destination?.type, ...fields, filter };
    const { secret } = await request<{ secret?: string }>('POST', '/v1/channels', body);
    if (!secret) close();
    return secret;
  });
  if (action.data) return <SecretMade secret={action.data} what="the signing secret" close={close} />;
  return (
    <Form action={action} submit="Add" cancel={close}>
      <Select
        label="Send to"
        value={chosen}
        options={NAMES.map((name) => [name, name])}
        onChange={(event) => choose(event.target.value)}
      />
      <Field label="Name" name="name" required placeholder="on-call" />
      {destination?.fields.map((field) => (
        <Field key={`${chosen} ${field.name}`} {...field} />
      ))}
      <Select
        label="Severity"
        name="severity"
        options={[
          ['', 'Critical and warning'],
          ['critical', 'Only critical'],
          ['warning', 'Only warning'],
        ]}
      />
      <Field
        label="Cluster labels"
        name="labels"
        placeholder="env=prod"
        hint="Optional. Only clusters that have all of them."
      />
    </Form>
  );
}
