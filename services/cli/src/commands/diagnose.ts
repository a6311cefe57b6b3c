import type { Command } from 'commander';
import { type JsonOption, jsonOption } from '../options.ts';
import { EXIT_CODES, renderDiagnosis } from '../output/diagnosis.ts';
import { printResult } from '../output/style.ts';

const HELP = `
Exit code: 0 healthy, 1 degraded or broken, 2 unknown or unreadable.

Examples:
  podpath diagnose ./capture
  podpath diagnose ./capture --json | jq '.findings[].fix'`;

async function run(folder: string, options: JsonOption & { context?: string }): Promise<void> {
  const { readCapture, stateOfCapture } = await import('@podpath/snapshot/capture');
  const { diagnose, diagnosisInContext, isContextName, MAX_CONTEXT_LENGTH } = await import('@podpath/engine');
  if (options.context !== undefined && !isContextName(options.context)) {
    throw new Error(`--context should be 1 to ${MAX_CONTEXT_LENGTH} characters, with no control character`);
  }
  const diagnosis = diagnosisInContext(diagnose(stateOfCapture(readCapture(folder), Date.now())), options.context);
  printResult(diagnosis, options, renderDiagnosis(diagnosis));
  process.exitCode = EXIT_CODES[diagnosis.status];
}

export function registerDiagnose(program: Command): void {
  program
    .command('diagnose')
    .description('name the cause in a capture, offline')
    .argument('<dir>', 'a folder of saved command output')
    .option('--context <name>', 'the kubectl context that the commands of a fix should name')
    .addOption(jsonOption())
    .addHelpText('after', HELP)
    .action(run);
}
