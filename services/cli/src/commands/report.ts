import type { Availability } from '@podpath/api/types';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type JsonOption, jsonOption, labelOption, remoteHelp } from '../options.ts';
import { printJson } from '../output/style.ts';
import { labelList } from '../output/table.ts';
import { list } from '../remote.ts';
import { parseTime } from '../time.ts';

interface Period {
  from: string;
  to: string;
}

interface ReportOptions extends JsonOption, Partial<Period> {
  month?: Period;
  label?: Record<string, string>;
  format: 'table' | 'csv' | 'markdown';
}

/** `2026-03`, or `last`. A month is one of UTC. */
export function parseMonth(text: string, now = new Date()): Period {
  const typed = /^(\d{4})-(0?[1-9]|1[0-2])$/.exec(text);
  if (!typed && text !== 'last') throw new InvalidArgumentError('Give a month such as 2026-03, or last.');
  const [year, month] = typed
    ? [Number(typed[1]), Number(typed[2]) - 1]
    : [now.getUTCFullYear(), now.getUTCMonth() - 1];
  const startOf = (index: number): string => new Date(Date.UTC(year, index)).toISOString();
  return { from: startOf(month), to: startOf(month + 1) };
}

async function report(options: ReportOptions): Promise<void> {
  const { from, to = new Date().toISOString() } = options.month ?? options;
  if (from === undefined) throw new Error('say which period with --month, or with --from and --to');
  const rows = await list<Availability>('/v1/availability', {
    from,
    to,
    labels: labelList(options.label) || undefined,
  });
  if (options.json) return printJson(rows);
  if (rows.length === 0) console.error(options.label ? 'No cluster has these labels.' : 'No clusters.');
  const { AVAILABILITY_FORMATS } = await import('../output/availability.ts');
  if (rows.length > 0 || options.format === 'csv') console.log(AVAILABILITY_FORMATS[options.format](rows));
}

export function registerReport(program: Command): void {
  program
    .command('report')
    .description("report each cluster's availability, incidents and upgrades")
    .addOption(
      new Option('--month <month>', 'a month of UTC, such as 2026-03, or last')
        .argParser((text) => parseMonth(text))
        .conflicts(['from', 'to']),
    )
    .option('--from <time>', 'an RFC 3339 time, or an age such as 7d', parseTime)
    .option('--to <time>', 'the same (default: now)', parseTime)
    .addOption(labelOption('only clusters with this label'))
    .addOption(
      new Option('--format <format>', 'how to print it').choices(['table', 'csv', 'markdown']).default('table'),
    )
    .addOption(jsonOption())
    .addHelpText(
      'after',
      remoteHelp('report --month last', 'report --month 2026-03 -l env=prod --format csv > march.csv'),
    )
    .action(report);
}
