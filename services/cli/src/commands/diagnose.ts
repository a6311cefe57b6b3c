import type { Command } from 'commander';
import { sourcesOf } from '../input.ts';
import { collect, type JsonOption, jsonOption } from '../options.ts';
import { EXIT_CODES, renderDiagnosis } from '../output/diagnosis.ts';
import { printResult } from '../output/style.ts';

const HELP = `
Reads a terminal's text with its prompts, a bug report, a folder of saved output, a capture, a tar, tar.gz, tar.xz or
zip of those, and the reports of sos, Cilium's sysdump and the EKS and Rancher log collectors. Nothing leaves this machine.

Exit code: 0 healthy, 1 degraded or broken, 2 unknown or unreadable.

Examples:
  podpath diagnose -                                  then paste, and press Ctrl-D
  podpath diagnose terminal.txt --symptom pod:worker-1:worker-2
  podpath diagnose sosreport-*.tar.xz nodes.yaml --symptom dns:worker-1
  podpath diagnose ./capture --json | jq '.findings[].fix'`;

interface Options extends JsonOption {
  context?: string;
  symptom?: string[];
}

async function run(paths: string[], options: Options): Promise<void> {
  const { stateOfCapture } = await import('@podpath/snapshot/capture');
  const { doubtsIn, readInput } = await import('@podpath/snapshot/input');
  const { diagnoseByHand, diagnosisInContext, isContextName, MAX_CONTEXT_LENGTH } = await import('@podpath/engine');
  const { renderAccount, renderErrands } = await import('../output/input.ts');
  if (options.context !== undefined && !isContextName(options.context)) {
    throw new Error(`--context should be 1 to ${MAX_CONTEXT_LENGTH} characters, with no control character`);
  }
  const { capture, account } = await readInput(await sourcesOf(paths), { symptoms: options.symptom });
  const { toSettle, ...found } = diagnoseByHand(stateOfCapture(capture, Date.now()), doubtsIn(account));
  const diagnosis = diagnosisInContext(found, options.context);
  const text = [renderDiagnosis(diagnosis, toSettle.length > 0), ...renderAccount(account), ...renderErrands(toSettle)];
  printResult({ ...diagnosis, toSettle, input: account }, options, text.join('\n\n'));
  process.exitCode = EXIT_CODES[diagnosis.status];
}

export function registerDiagnose(program: Command): void {
  program
    .command('diagnose')
    .description('name the cause in pasted or saved command output, offline')
    .argument('<path...>', 'a file, a folder, an archive, or - for standard input')
    .option('--symptom <kind:from[:to]>', 'traffic that fails, such as pod:worker-1:worker-2; may be repeated', collect)
    .option('--context <name>', 'the kubectl context that the commands of a fix should name')
    .addOption(jsonOption())
    .addHelpText('after', HELP)
    .action(run);
}
