import type { Command } from 'commander';
import { type JsonOption, jsonOption } from '../options.ts';
import { EXIT_CODES, renderDiagnosis } from '../output/diagnosis.ts';
import { printResult } from '../output/style.ts';

const HELP = `
Exit code: 0 healthy, 1 degraded or broken, 2 unknown or unreadable.

Examples:
  podpath diagnose ./capture
  podpath diagnose ./capture --json | jq '.findings[].fix'`;

async function run(folder: string, options: JsonOption): Promise<void> {
  const { readCapture, stateOfCapture } = await import('@podpath/snapshot/capture');
  const { diagnose } = await import('@podpath/engine');
  const diagnosis = diagnose(stateOfCapture(readCapture(folder), Date.now()));
  printResult(diagnosis, options, renderDiagnosis(diagnosis));
  process.exitCode = EXIT_CODES[diagnosis.status];
}

export function registerDiagnose(program: Command): void {
  program
    .command('diagnose')
    .description('name the cause in a capture, offline')
    .argument('<dir>', 'a folder of saved command output')
    .addOption(jsonOption())
    .addHelpText('after', HELP)
    .action(run);
}
