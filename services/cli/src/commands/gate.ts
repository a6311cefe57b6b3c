import { setTimeout as sleep } from 'node:timers/promises';
import type { Gate } from '@podpath/api/types';
import type { Command } from 'commander';
import { ApiError, UnreachableError } from '../client.ts';
import { clusterOption, type JsonOption, jsonOption, remoteHelp } from '../options.ts';
import { paint, printable, printResult } from '../output/style.ts';
import { get, path } from '../remote.ts';
import { parseDuration, parseTime } from '../time.ts';

interface GateOptions extends JsonOption {
  cluster: string;
  since: string;
  node?: string;
  wait?: number;
}

const POLL_MS = 2000;

const VERDICTS = {
  clean: { exitCode: 0, label: 'clean', colour: 'green' },
  regressed: { exitCode: 1, label: 'regressed', colour: 'red' },
  'cannot-tell': { exitCode: 2, label: 'cannot tell', colour: 'yellow' },
} as const;

/** The service may be restarting, or run on the very node that is being upgraded. */
function mayPass(error: unknown): error is Error {
  return (
    error instanceof UnreachableError || (error instanceof ApiError && (error.status === 429 || error.status >= 500))
  );
}

async function waitForVerdict(ask: () => Promise<Gate>, waitMs: number): Promise<Gate> {
  const startedAt = Date.now();
  let shown = '';
  while (Date.now() - startedAt < waitMs) {
    const answer = await ask().catch((error: unknown) => {
      if (mayPass(error)) return error;
      throw error;
    });
    if (!(answer instanceof Error || answer.pending)) return answer;
    const progress = answer instanceof Error ? answer.message : answer.reason;
    if (progress !== shown) console.error(`[${Math.round((Date.now() - startedAt) / 1000)}s] ${printable(progress)}`);
    shown = progress;
    await sleep(Math.max(0, Math.min(POLL_MS, startedAt + waitMs - Date.now())));
  }
  return ask();
}

async function gate(options: GateOptions): Promise<void> {
  const { cluster, since, node, wait = 0 } = options;
  // The work has just ended, so probes that passed while it was still under way prove nothing.
  const probedAfter = wait > 0 ? new Date().toISOString() : undefined;
  const answer = await waitForVerdict(
    () => get(path`/v1/clusters/${cluster}/gate`, { since, node, probedAfter }),
    wait,
  );
  const { exitCode, label, colour } = VERDICTS[answer.verdict];
  printResult(answer, options, `${paint(colour, label)}: ${printable(answer.reason)}`);
  process.exitCode = exitCode;
}

export function registerGate(program: Command): void {
  program
    .command('gate')
    .description('say whether a rollout may go on: exit 0 clean, 1 regressed, 2 cannot tell')
    .addOption(clusterOption().makeOptionMandatory())
    .requiredOption('--since <time>', 'when the work began: a time with its zone, or an age such as 10m', parseTime)
    .option('--node <name>', 'judge this node alone, whether or not its versions changed')
    .option('--wait <duration>', 'keep asking for this long, until every changed node has been probed', parseDuration)
    .addOption(jsonOption())
    .addHelpText(
      'after',
      remoteHelp('gate --cluster prod --since 1h', 'gate --cluster prod --since "$started" --node prod-3 --wait 10m'),
    )
    .action(gate);
}
