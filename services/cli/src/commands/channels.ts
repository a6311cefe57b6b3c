import type { Channel, Delivery } from '@podpath/api/types';
import { Argument, type Command } from 'commander';
import { type JsonOption, jsonOption, remoteHelp } from '../options.ts';
import { printable, printResult } from '../output/style.ts';
import { printList, relativeTime } from '../output/table.ts';
import { get, list, path, reportHidden, send } from '../remote.ts';
import { type FilterOptions, filterOf, filterText, withFilterOptions } from './channel-filter.ts';
import { registerRoutingCheck } from './routing.ts';

interface AddOptions extends JsonOption, FilterOptions {
  name?: string;
  url?: string;
  secret?: string;
  token?: string;
  slackChannel?: string;
  routingKey?: string;
}

interface EditOptions extends AddOptions {
  clearFilter?: true;
  rotateSecret?: true;
}

type Saved = Channel & { secret?: string };

const TYPES: Channel['type'][] = ['slack', 'webhook', 'pagerduty', 'alertmanager'];

const HELP = remoteHelp(
  'channels add slack --name ops --url "$SLACK_WEBHOOK_URL"',
  `channels add slack --token "$SLACK_BOT_TOKEN" --slack-channel '#network'`,
  'channels add pagerduty --routing-key "$ROUTING_KEY" --severity critical -l env=prod',
  'channels edit ops --url "$NEW_URL" --severity critical',
  'channels test ops',
);

function stateOf({ enabled, disabledReason, failingSince }: Channel): string {
  if (!enabled) return `disabled: ${disabledReason}`;
  return failingSince ? `began to fail ${relativeTime(failingSince)}` : 'ok';
}

async function listAll(options: JsonOption): Promise<void> {
  const hidden = await reportHidden('/v1/channels', 'channel');
  const whenEmpty = hidden ? 'It can see no others.' : 'No channels. See `podpath channels add --help`.';
  printList(await list<Channel>('/v1/channels'), options, whenEmpty, {
    NAME: (channel) => channel.name,
    TYPE: (channel) => channel.type,
    TARGET: (channel) => channel.target,
    FILTER: ({ filter }) => filterText(filter),
    STATE: stateOf,
  });
}

function bodyOf({ name, url, token, secret, routingKey, slackChannel }: AddOptions): object {
  return { name, url, token, secret, routingKey, channel: slackChannel };
}

function printSaved(verb: string, channel: Saved, options: JsonOption): void {
  const secret = channel.secret ? ` Its signing secret, shown only this once:\n\n  ${channel.secret}\n` : '';
  printResult(channel, options, `${verb} ${channel.name}.${secret}\nTry it: podpath channels test ${channel.name}`);
}

async function add(type: string, options: AddOptions): Promise<void> {
  const body = { type, ...bodyOf(options), filter: filterOf(options) };
  printSaved('Added', await send<Saved>('POST', '/v1/channels', body), options);
}

async function edit(name: string, options: EditOptions): Promise<void> {
  const { json: _, ...changes } = options;
  if (Object.keys(changes).length === 0) throw new Error('say what to change; see `podpath channels edit --help`');
  const { id, filter } = await get<Channel>(path`/v1/channels/${name}`);
  const body = { ...bodyOf(options), filter: filterOf(options, options.clearFilter ? {} : filter) };
  const saved = await send<Saved>('PATCH', path`/v1/channels/${id}`, body);
  printSaved(
    'Changed',
    options.rotateSecret ? await send<Saved>('POST', path`/v1/channels/${id}/secret`) : saved,
    options,
  );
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

function withChannelOptions(command: Command): Command {
  return withFilterOptions(command)
    .option('--name <name>', 'what to call it')
    .option('--url <url>', 'where to send')
    .option('--secret <secret>', "a webhook's signing secret, if podpath is not to make one")
    .option('--token <token>', "a Slack bot's token, or a bearer token for Alertmanager")
    .option('--slack-channel <channel>', 'where a Slack bot posts')
    .option('--routing-key <key>', "a PagerDuty service's integration key")
    .addOption(jsonOption());
}

export function registerChannels(program: Command): void {
  const channels = program.command('channels').description('manage where alerts go').addHelpText('afterAll', HELP);
  channels
    .command('list', { isDefault: true })
    .description('list the channels')
    .addOption(jsonOption())
    .action(listAll);
  withChannelOptions(channels.command('add'))
    .description('add a channel')
    .addArgument(new Argument('<type>').choices(TYPES))
    .action(add);
  withChannelOptions(channels.command('edit <name>'))
    .description('change a channel; a new destination is given whole, and gets the alerts that were held')
    .option('--clear-filter', 'drop the parts of the filter that are not given here')
    .option('--rotate-secret', 'give a webhook a new signing secret; the old one signs too for a day')
    .action(edit);
  channels
    .command('test <name>')
    .description('send a test message; exit 1 if it fails')
    .addOption(jsonOption())
    .action(test);
  registerRoutingCheck(channels);
  channels.command('enable <name>').description('enable a channel that was disabled').action(enable);
  channels.command('remove <name>').description('delete a channel, and the alerts that are held for it').action(remove);
}
