import type { Silence } from '@podpath/api/types';
import type { Command } from 'commander';
import { collect, type JsonOption, jsonOption, labelOption, remoteHelp } from '../options.ts';
import { printResult } from '../output/style.ts';
import { labelList, printList, relativeTime } from '../output/table.ts';
import { list, path, reportHidden, send } from '../remote.ts';
import { parseDuration, parseTime } from '../time.ts';

interface AddOptions extends JsonOption {
  for: number;
  from?: string;
  comment?: string;
  cluster?: string[];
  label?: Record<string, string>;
  node?: string[];
  rule?: string[];
}

function matchersOf({ matchers: { labels, ...lists } }: Silence): string {
  const named = Object.entries(lists).map(([name, values]) => `${name}:${values.join()}`);
  return [...named, labelList(labels)].join(' ').trim();
}

async function listAll(options: JsonOption): Promise<void> {
  const hidden = await reportHidden('/v1/silences', 'silence');
  printList(await list<Silence>('/v1/silences'), options, hidden ? 'It can see no others.' : 'No silences.', {
    ID: (silence) => silence.id,
    STATUS: (silence) => silence.status,
    MATCHES: matchersOf,
    ENDS: (silence) => relativeTime(silence.endsAt),
    COMMENT: (silence) => silence.comment,
  });
}

async function add(options: AddOptions): Promise<void> {
  const { from: startsAt, comment, cluster, label, node, rule } = options;
  if (!(cluster ?? label ?? node ?? rule))
    throw new Error('say what to silence with --cluster, --label, --node or --rule');
  const endsAt = new Date((startsAt ? Date.parse(startsAt) : Date.now()) + options.for).toISOString();
  const matchers = { clusters: cluster, labels: label, nodes: node, rules: rule };
  const silence = await send<Silence>('POST', '/v1/silences', { matchers, comment, startsAt, endsAt });
  printResult(
    silence,
    options,
    `Silenced until ${silence.endsAt}. To end it early: podpath silences remove ${silence.id}`,
  );
}

async function remove(id: string): Promise<void> {
  await send('DELETE', path`/v1/silences/${id}`);
  console.log('The silence has ended. A fault that outlived it alerts now.');
}

export function registerSilences(program: Command): void {
  const silences = program
    .command('silences')
    .description('mute alerts for a time')
    .addHelpText(
      'afterAll',
      remoteHelp("silences add --for 2h -c prod --node prod-3 --comment 'NIC swap'", 'silences list'),
    );
  silences
    .command('list', { isDefault: true })
    .description('list the silences')
    .addOption(jsonOption())
    .action(listAll);
  silences
    .command('add')
    .description('silence the alerts that match all of the given options')
    .requiredOption('--for <duration>', 'how long, such as 90m', parseDuration)
    .option('--from <time>', 'when it starts, as an RFC 3339 time (default: now)', parseTime)
    .option('-c, --cluster <name>', 'this cluster; may be repeated', collect)
    .addOption(labelOption('clusters with this label'))
    .option('--node <name>', 'faults of this node; may be repeated', collect)
    .option('--rule <id>', 'this rule; may be repeated', collect)
    .option('--comment <text>', 'why')
    .addOption(jsonOption())
    .action(add);
  silences.command('remove <id>').description('end a silence now').action(remove);
}
