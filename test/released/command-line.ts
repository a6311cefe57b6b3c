import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export interface Usage {
  /** Such as `--json`, `-c <>` and `--cluster <>`. `<>` means that the flag takes a value. */
  flags: string[];
  requiredArguments: number;
  mostArguments: number;
}

/** By command, such as `clusters add`. The program itself is the empty string. */
export type CommandLine = Record<string, Usage>;

/** The left column of one section of a help page. */
function terms(help: string, section: string): string[] {
  const body = help.split(`\n${section}:\n`)[1]?.split('\n\n')[0] ?? '';
  return [...body.matchAll(/^ {2}(\S+(?: \S+)*)/gm)].map(([, term = '']) => term);
}

/** Every command and flag of a built `podpath.js`, read from its help pages. */
export async function readCommandLine(program: string, command: string[] = []): Promise<CommandLine> {
  const { stdout: help } = await promisify(execFile)(process.execPath, [program, ...command, '--help']);
  const flags = terms(help, 'Options').flatMap((term) =>
    (term.match(/(?<![\w-])--?[\w-]+/g) ?? []).map((flag) => (/[<[]/.test(term) ? `${flag} <>` : flag)),
  );
  const parameters = help.split('\n', 1)[0]?.match(/<[^>]+>|\[(?!options|command)[^\]]+\]/g) ?? [];
  const usage = {
    flags,
    requiredArguments: parameters.filter((name) => name.startsWith('<')).length,
    mostArguments: parameters.length,
  };
  const found: CommandLine = { [command.join(' ')]: usage };
  for (const [name = ''] of terms(help, 'Commands').map((term) => term.split(/[ |]/))) {
    if (name !== 'help') Object.assign(found, await readCommandLine(program, [...command, name]));
  }
  return found;
}
