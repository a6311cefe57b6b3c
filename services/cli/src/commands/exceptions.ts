import type { Exception } from '@podpath/api/types';
import { type Command, Option } from 'commander';
import { clusterOption, collect, type JsonOption, jsonOption, labelOption, remoteHelp } from '../options.ts';
import { nameList, printResult } from '../output/style.ts';
import { labelList, printList, relativeTime } from '../output/table.ts';
import { list, path, send } from '../remote.ts';
import { parseDuration, parseTime } from '../time.ts';

interface AddOptions extends JsonOption {
  name?: string;
  cluster?: string;
  label?: Record<string, string>;
  rule: string;
  node?: string[];
  severity?: string;
  reason: string;
  owner?: string;
  for?: number;
  until?: string;
}

const HELP = remoteHelp(
  "exceptions add -c prod --rule mtu-mismatch --node prod-7 --reason 'NIC swap is booked' --for 14d",
  'exceptions list',
);

async function listAll(options: JsonOption): Promise<void> {
  printList(await list<Exception>('/v1/exceptions'), options, 'No exceptions.', {
    NAME: ({ name }) => name,
    CLUSTERS: ({ cluster, labels }) => cluster?.name ?? labelList(labels),
    RULE: ({ rule, severity }) => (severity === 'warning' ? `${rule} (warning)` : rule),
    NODES: ({ nodes }) => (nodes ? nameList(nodes, 3) : 'any'),
    OWNER: ({ owner }) => owner,
    ENDS: ({ status, endsAt }) => `${status === 'ended' ? 'ended ' : ''}${relativeTime(endsAt)}`,
    REASON: ({ reason }) => reason,
  });
}

async function add({ json, label, node, for: lifetime, until, ...fields }: AddOptions): Promise<void> {
  if (Boolean(fields.cluster) === Boolean(label))
    throw new Error('say where it applies with either --cluster or --label');
  const endsAt = lifetime === undefined ? until : new Date(Date.now() + lifetime).toISOString();
  const exception = await send<Exception>('POST', '/v1/exceptions', { ...fields, labels: label, nodes: node, endsAt });
  const term = exception.endsAt ? `until ${exception.endsAt}` : 'with no end';
  printResult(exception, { json }, `Accepted, ${term}. To take it back: podpath exceptions remove ${exception.name}`);
}

async function remove(name: string): Promise<void> {
  await send('DELETE', path`/v1/exceptions/${name}`);
  console.log(`Removed ${name}. If its fault is still there, it alerts now.`);
}

export function registerExceptions(program: Command): void {
  const exceptions = program.command('exceptions').description('accept known findings').addHelpText('afterAll', HELP);
  exceptions
    .command('list', { isDefault: true })
    .description('list the exceptions')
    .addOption(jsonOption())
    .action(listAll);
  exceptions
    .command('add')
    .description('accept a finding: it stays visible, and counts for neither alerts, status nor gate')
    .addOption(clusterOption())
    .addOption(labelOption('in place of --cluster: every cluster with this label'))
    .requiredOption('--rule <id>', "the finding's rule")
    .option('--node <name>', 'only on this node, so that it alerts if it spreads; may be repeated', collect)
    .addOption(new Option('--severity <severity>', 'the worst that is accepted').choices(['critical', 'warning']))
    .requiredOption('--reason <text>', 'why')
    .option('--owner <name>', 'who answers for it (default: you)')
    .addOption(new Option('--for <duration>', 'how long, such as 14d').argParser(parseDuration).conflicts('until'))
    .option('--until <time>', 'when it ends, as an RFC 3339 time', parseTime)
    .option('--name <name>', 'what to call it')
    .addOption(jsonOption())
    .action(add);
  exceptions.command('remove <name>').description('delete an exception').action(remove);
}
