import type { Diff } from '@podpath/api/types';
import type { Command } from 'commander';
import { clusterOption, type JsonOption, jsonOption, remoteHelp } from '../options.ts';
import { nameList, printable, printJson } from '../output/style.ts';
import { get, path } from '../remote.ts';
import { parseTime } from '../time.ts';

async function diff(
  options: JsonOption & { cluster: string; from: string; to?: string; node?: string; probes?: true },
): Promise<void> {
  const { cluster, from, to, node } = options;
  const reply = await get<Diff>(path`/v1/clusters/${cluster}/diff`, { from, to, node });
  if (options.json) return printJson(reply);
  const folded = options.probes ? [] : reply.changes.filter(({ fact }) => fact === 'probes');
  for (const { fact, text } of reply.changes) if (options.probes || fact !== 'probes') console.log(printable(text));
  if (folded.length > 0) {
    const nodes = nameList([...new Set(folded.flatMap((change) => change.node ?? []))]);
    console.log(`probe results on ${nodes}: ${folded.length} changed (--probes lists them)`);
  }
  if (reply.changes.length === 0) console.error(`Nothing changed between ${reply.from} and ${reply.to}.`);
  if (reply.omitted > 0) console.error(`And ${reply.omitted} more. --node shows one node's.`);
}

export function registerDiff(program: Command): void {
  program
    .command('diff')
    .description("show what changed in a cluster's network between two moments")
    .addOption(clusterOption().makeOptionMandatory())
    .requiredOption('--from <time>', 'a time with its zone, or an age such as 2h', parseTime)
    .option('--to <time>', 'the later moment (default: now)', parseTime)
    .option('--node <name>', "only this node's changes")
    .option('--probes', 'list each probe result that changed, in place of their count')
    .addOption(jsonOption())
    .addHelpText(
      'after',
      remoteHelp(
        'diff --cluster prod --from 2h',
        'diff --cluster prod --from 2026-03-01T09:00:00Z --to 30m --node prod-3',
      ),
    )
    .action(diff);
}
