import type { Routing } from '@podpath/api/types';
import { type Command, Option } from 'commander';
import { type JsonOption, jsonOption, labelOption } from '../options.ts';
import { nameList } from '../output/style.ts';
import { labelList, printList } from '../output/table.ts';
import { list } from '../remote.ts';

interface CheckOptions extends JsonOption {
  label?: Record<string, string>;
  rule?: string;
  severity?: string;
}

const MOST_RULES = 3;

function shareText({ severities, rules }: NonNullable<Routing['untold']>): string {
  return [severities.join(', '), rules && (rules.length > MOST_RULES ? `${rules.length} rules` : nameList(rules))]
    .filter(Boolean)
    .join('; ');
}

function toldText({ channels, hiddenChannels }: Routing): string {
  const named = channels.map(
    (channel) => `${channel.name} (${channel.fallback ? 'fallback; ' : ''}${shareText(channel)})`,
  );
  return [...named, ...(hiddenChannels > 0 ? [`${hiddenChannels} that you may not see`] : [])].join(', ') || 'nobody';
}

async function check(cluster: string | undefined, { label, rule, severity, json }: CheckOptions): Promise<void> {
  const rows = await list<Routing>('/v1/routing', { cluster, labels: labelList(label) || undefined, rule, severity });
  printList(rows, { json }, 'No clusters.', {
    CLUSTER: ({ cluster }) => cluster.name,
    TOLD: toldText,
    'REACHES NOBODY': ({ untold }) => untold && shareText(untold),
  });
  process.exitCode = rows.some(({ covered }) => covered === 'none') ? 1 : 0;
}

export function registerRoutingCheck(channels: Command): void {
  channels
    .command('check [cluster]')
    .description('show who would be told of a fault in each cluster; exit 1 if for some cluster nobody would')
    .addOption(labelOption('only clusters with this label'))
    .option('--rule <id>', 'only for this rule')
    .addOption(new Option('--severity <severity>', 'only for this severity').choices(['critical', 'warning']))
    .addOption(jsonOption())
    .action(check);
}
