import type { Channel } from '@podpath/api/types';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { request, url } from '../api/client.ts';
import { useAction } from '../api/queries.ts';
import { formatLabels, parseLabels } from '../lib/labels.ts';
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
  Webhook: {
    type: 'webhook',
    fields: [
      urlField('https://example.com/podpath'),
      {
        name: 'secret',
        label: 'Signing secret',
        type: 'password',
        placeholder: 'whsec_…',
        hint: 'Optional. Without it, podpath makes one or keeps the one that it has.',
      },
    ],
  },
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

const SEVERITIES = [
  ['', 'Critical and warning'],
  ['critical', 'Only critical'],
  ['warning', 'Only warning'],
] as const;

const NEW_SECRET = 'The same place, with a new signing secret';

/** A channel's type is fixed. Its destination is secret, so it is kept, or given whole again. */
function choicesFor(channel: Channel | undefined): string[] {
  if (!channel) return Object.keys(DESTINATIONS);
  const ofType = Object.keys(DESTINATIONS).filter((name) => DESTINATIONS[name]?.type === channel.type);
  return [`${channel.target}, as now`, ...ofType, ...(channel.type === 'webhook' ? [NEW_SECRET] : [])];
}

/** The parts of the old filter that the form does not show are kept. */
function filterOf({ labels = '', severity, rules, clusters, fallback }: Values, old: Channel['filter'] = {}): object {
  return {
    ...old,
    labels: parseLabels(labels),
    severities: severity && [severity],
    rules: rules?.split(/[\s,]+/).filter(Boolean),
    clusters: clusters?.split(/[\s,]+/).filter(Boolean),
    fallback: fallback ? true : undefined,
  };
}

function FilterFields({
  filter: { labels, severities = [], rules = [], clusters = [], fallback } = {},
}: {
  filter?: Channel['filter'];
}): ReactNode {
  return (
    <>
      <Select
        label="Severity"
        name="severity"
        options={[...SEVERITIES]}
        defaultValue={severities.length === 1 ? severities[0] : ''}
      />
      <Field
        label="Cluster labels"
        name="labels"
        defaultValue={formatLabels(labels)}
        placeholder="env=prod"
        hint="Optional. Only clusters that have all of them."
      />
      <Field
        label="Rules"
        name="rules"
        defaultValue={rules.join(', ')}
        placeholder="dns-down"
        hint="Optional. Only these."
      />
      <Field label="Clusters" name="clusters" defaultValue={clusters.join(', ')} hint="Optional. Only these." />
      <label className="check">
        <input type="checkbox" name="fallback" defaultChecked={fallback} /> Only what no other channel hears of
      </label>
    </>
  );
}

/** Adds a channel, or changes the one that is given. */
export function ChannelForm({ channel, close }: { channel?: Channel; close(): void }): ReactNode {
  const choices = choicesFor(channel);
  const [chosen, choose] = useState(choices[0] ?? '');
  const { type, fields = [] } = DESTINATIONS[chosen] ?? {};

  async function save(values: Values): Promise<{ secret?: string }> {
    const destination = Object.fromEntries(fields.map(({ name = '' }) => [name, values[name]]));
    const body = { name: values.name, ...destination, filter: filterOf(values, channel?.filter) };
    if (!channel) return request('POST', '/v1/channels', { type, ...body });
    const path = url`/v1/channels/${channel.id}`;
    const saved = await request<{ secret?: string }>('PATCH', path, body);
    return chosen === NEW_SECRET ? request('POST', `${path}/secret`, {}) : saved;
  }

  const action = useAction(async (values: Values) => {
    const { secret } = await save(values);
    if (!secret) close();
    return secret;
  });
  if (action.data) return <SecretMade secret={action.data} what="the signing secret" close={close} />;
  return (
    <Form action={action} submit={channel ? 'Save' : 'Add'} cancel={close}>
      <Select
        label="Send to"
        value={chosen}
        options={choices.map((name) => [name, channel && name in DESTINATIONS ? `A new destination: ${name}` : name])}
        onChange={(event) => choose(event.target.value)}
      />
      {chosen === NEW_SECRET && <small>The old secret signs too for one more day.</small>}
      {channel && type && <small>Alerts that are held or waiting go to the new destination.</small>}
      <Field label="Name" name="name" required defaultValue={channel?.name} placeholder="on-call" />
      {fields.map((field) => (
        <Field key={`${chosen} ${field.name}`} {...field} />
      ))}
      <FilterFields filter={channel?.filter} />
    </Form>
  );
}
