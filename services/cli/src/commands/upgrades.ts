import type { Upgrade } from '@podpath/api/types';
import type { Command } from 'commander';
import { clusterOption, type JsonOption, jsonOption, parseCount, remoteHelp } from '../options.ts';
import { nameList } from '../output/style.ts';
import { printList, relativeTime } from '../output/table.ts';
import { list, path } from '../remote.ts';

async function listAll(options: JsonOption & { cluster: string; limit: number }): Promise<void> {
  const upgrades = await list<Upgrade>(path`/v1/clusters/${options.cluster}/upgrades`, {}, options.limit);
  printList(upgrades, options, 'No version has been seen to change.', {
    STARTED: (upgrade) => relativeTime(upgrade.startedAt),
    VERDICT: (upgrade) => upgrade.verdict,
    NODES: (upgrade) => nameList(upgrade.nodes, 3),
    CHANGES: ({ changes }) => changes.map(({ component, from, to }) => `${component} ${from} → ${to}`).join(', '),
    INCIDENTS: (upgrade) => nameList(upgrade.incidents, 1),
  });
}

export function registerUpgrades(program: Command): void {
  program
    .command('upgrades')
    .description("list a cluster's upgrades and their verdicts, newest first")
    .addOption(clusterOption().makeOptionMandatory())
    .option('--limit <count>', 'the most to list', parseCount, 100)
    .addOption(jsonOption())
    .addHelpText('after', remoteHelp('upgrades --cluster prod'))
    .action(listAll);
}
