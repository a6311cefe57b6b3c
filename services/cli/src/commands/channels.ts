import type { Channel, Delivery } from '@podpath/api/types';
import { Argument, type Command } from 'commander';
import { collect, type JsonOption, jsonOption, labelOption, remoteHelp } from '../options.ts';
import { printable, printResult } from '../output/style.ts';
import { labelList, printList, relativeTime } from '../output/table.ts';
import { list, path, send } from '../remote.ts';

interface AddOptions extends JsonOption {
  name?: string;
  url?: string;
  token?: string;
  slackChannel?: string;
  routingKey?: string;
  label?: Record<string, string>;
  severity?: string[];
  rule?: string[];
}

const TYPES: Channel['type'][] = ['slack', 'webhook', 'pagerduty', 'alertmanager'];

const HELP = remoteHelp(
  'channels add slack --name ops --url "$SLACK_WEBHOOK_URL"',
  `channels add slack --token "$SLACK_BOT_TOKEN" --slack-channel '#network'`,
  'channels add pagerduty --routing-key "$ROUTING_KEY" --severity critical -l env=prod',
  'channels test ops',
);

function stateOf({ enabled, disabledReason, failingSince }: Channel): string {
  if (!enabled) return `disabled: ${disabledReason}`;
  return failingSince ? `began to fail ${relativeTime(failingSince)}` : 'ok';
}

async function listAll(options: JsonOption): Promise<void> {
  printList(await list<Channel>('/v1/channels'), options, 'No channels. See `podpath channels add --help`.', {
    NAME: (channel) => channel.name,
    TYPE: (channel) => channel.type,
    TARGET: (channel) => channel.target,
    FILTER: ({ filter }) =>
      [labelList(filter.labels), filter.severities?.join(), filter.rules?.join()].filter(Boolean).join(' '),
    STATE: stateOf,
  });
}

async function add(type: string, options: AddOptions): Promise<void> {
  const { name, url, token, routingKey, slackChannel, label, severity, rule } = options;
  const filter = { labels: label, severities: severity, rules: rule };
  const body = { type, name, url, token, routingKey, channel: slackChannel, filter };
  const channel = await send<Channel & { secret?: string }>('POST', '/v1/channels', body);
  const secret = channel.secret ? ` Its signing secret, shown only this once:\n\n  ${channel.secret}\n` : '';
  printResult(channel, options, `Added ${channel.name}.${secret}\nTry it: podpath channels test ${channel.name}`);
}

async function test(name: string, options: JsonOption): Promise<void> {
  const delivery = await send<Delivery>('POST', path`/v1/channels/${name}/test`);
  const arrived = delivery.status === 'delivered';
  const failure = `The test message did not arrive: ${printable(delivery.attempts.at(-1)?.error ?? delivery.status)}`;
  printResult(delivery, options, arrived ? 'The test message arrived.' : failure);
  process.exitCode = arrived ? 0 : 1;
}

async function enable(name: string): Promise<void> {
  await send('PATCH', path`/v1/channels/${name}`, { enabled: true });
  console.log(`Enabled ${name}.`);
}

async function remove(name: string): Promise<void> {
  await send('DELETE', path`/v1/channels/${name}`);
  console.log(`Removed ${name}.`);
}

export function registerChannels(program: Command): void {
  const channels = program.command('channels').description('manage where alerts go').addHelpText('afterAll', HELP);
  channels
    .command('list', { isDefault: true })
    .description('list the channels')
    .addOption(jsonOption())
    .action(listAll);
  channels
    .command('add')
    .description('add a channel')
    .addArgument(new Argument('<type>').choices(TYPES))
    .option('--name <name>', 'what to call it')
    .option('--url <url>', 'where to send')
    .option('--token <token>', "a Slack bot's token, or a bearer token for Alertmanager")
    .option('--slack-channel <channel>', 'where a Slack bot posts')
    .option('--routing-key <key>', "a PagerDuty service's integration key")
    .addOption(labelOption('only clusters with this label'))
    .option('--severity <severity>', 'only critical or warning; may be repeated', collect)
    .option('--rule <id>', 'only this rule; may be repeated', collect)
    .addOption(jsonOption())
    .action(add);
  channels
    .command('test <name>')
    .description('send a test message; exit 1 if it fails')
    .addOption(jsonOption())
    .action(test);
  channels.command('enable <name>').description('enable a channel that was disabled').action(enable);
  channels.command('remove <name>').description('delete a channel').action(remove);
}
