// What surrounds a command's output when someone copies it from a terminal or a chat. Lines are blanked and never
// removed, so that an error still names the line of the file.
import { stripVTControlCharacters } from 'node:util';
import { type Command, parseCommand } from './command.ts';

const PROGRAM = String.raw`(?:sudo|ssh|ip|route|bridge|sysctl|ss|wg|ipvsadm|ipset|ip6?tables[\w-]*|nft|ethtool|cat|k|kubectl|k3s|oc|microk8s|calicoctl|cilium(?:-dbg)?|nsenter|ifconfig|netstat|ping6?|curl|wget|nc|dig|nslookup|Get-\w+)`;

const PROMPT = new RegExp(
  `^(?:\\([^()]{1,80}\\) ?)?(?:${[
    String.raw`[\w.-]{1,64}@[\w.-]{1,253}(?:[: ][^$#%>]{0,300})?[$#%>]`, // root@node:~# and me@laptop ~ %
    String.raw`\[[^\]"{]{1,300}\] ?[$#%]`, // [root@node ~]#
    String.raw`(?:[\w.-]{1,253}:|[\w.-]{1,253} (?=~))?[~/][^\s$#]{0,300} ?[$#%]`, // node:~ # and / #
    String.raw`[\w.-]{1,253}:\S{1,300} [\w.-]{1,64}\$`, // laptop:~ me$
    String.raw`[a-z][\w.-]{0,64}[$#%]`, // bash-5.1#
    '[$%]|>>',
  ].join('|')})(?: |$)` +
    String.raw`|^(?:\[[\w.-]{1,253}\]: )?(?:PS(?: [^>]{0,300})?|[A-Z]:\\[^>]{0,300})>|^[➜❯λ›┌└╭╰]` +
    String.raw`|^[#>]$|^[#+>] ${PROGRAM}(?: |$)|^[\w.-]{1,64}@[\w.-]{1,253} MINGW`,
);

const PROGRAM_AFTER_BLANK = new RegExp(` ${PROGRAM}(?: |$)`);

/** A command copied without its prompt. Only a first line can be one: an nftables rule may start with `ip`, too. */
export const BARE_COMMAND = new RegExp(`^${PROGRAM}(?: (?!.*: )|$)`);

export const CHATTER =
  /^(?:```|~~~|\[sudo\] password|sudo: unable to resolve host|Warning: |Defaulted container |Connection to \S+ closed|Last login: |Script (?:started|done) on |(?:logout|exit)$|[WE]\d{4} \d\d:\d\d:\d\d\.\d+ )/;

/** `cat` of a file without a final newline leaves the next prompt on its last line. */
export const PROMPT_AFTER_JSON = /^([\s\]}]{0,80}[\]}])(\S.*)$/;

const FAILURE =
  /command not found|bad command|cannot initialize|: not found$|not recognized as|permission denied|operation not (?:permitted|supported)|no such (?:file|device)|you must be root|password is required|executable file not found|^Command '\S+' not found|^(?:error|fatal)(?::| from )|^Cannot get (?:device|driver)|^Unable to |^The connection to the server|^RTNETLINK answers|^Can't initialize|^modprobe: |^Option "\S+" is unknown/i;

/** Stands where a prompt was, to keep the output of two commands apart. Line parsers skip it as a comment. */
export const PROMPT_LINE = '#';

/** Markdown's bold, as people use it to point at a row. A mask such as `10.**.**.1` does not match. */
const BOLD = /(?<![*.\w])\*\*(\w[^*]{0,1000})(?<![.:]\*?)\*\*(?![*.\w])/g;

export function withoutCommonIndent(lines: string[]): string[] {
  const indent = lines.reduce((least, line) => (line === '' ? least : Math.min(least, line.search(/\S/))), Infinity);
  return indent > 0 ? lines.map((line) => line.slice(indent)) : lines;
}

/** Plain lines, whatever the platform and the terminal. */
export function linesOf(text: string): string[] {
  const plain = stripVTControlCharacters(text).replaceAll('\u00A0', ' ').replaceAll('\uFEFF', '');
  return plain.split(/\r{0,2}\n|\r/).map((line) => (line.includes('**') ? line.replace(BOLD, '$1') : line).trimEnd());
}

function isPrompt(line: string): boolean {
  return PROMPT.test(line);
}

/** A line's prompt, and what was typed at it. */
export function splitPrompt(line: string): { prompt: string; typed: string } | undefined {
  const [match] = PROMPT.exec(line) ?? [];
  if (match === undefined) return undefined;
  // These are known by the program that follows them, which is not part of the prompt.
  const prompt = /^[#+>] \S/.test(match) ? match.slice(0, 1) : match;
  const rest = line.slice(prompt.length);
  // Themed prompts have no fixed end, so their command starts at the first known program.
  const start = /^[➜❯λ›┌└╭╰]/.test(prompt) ? Math.max(0, rest.search(PROGRAM_AFTER_BLANK)) : 0;
  return { prompt: prompt.trim(), typed: rest.slice(start).trim() };
}

/** The commands of a file, by the index of their line. */
export function commandsIn(text: string): Map<number, Command> {
  const lines = linesOf(text).map((line) => (CHATTER.test(line) ? '' : line));
  const first = lines.findIndex((line) => line !== '');
  const commands = new Map<number, Command>();
  for (const [index, line] of withoutCommonIndent(lines).entries()) {
    const typed = splitPrompt(line)?.typed ?? (index === first && BARE_COMMAND.test(line) ? line : '');
    if (typed) commands.set(index, parseCommand(typed));
  }
  return commands;
}

/** The first command of a file stands within its first few lines. */
const HEAD_LENGTH = 4096;

function firstCommand(text: string): Command | undefined {
  return commandsIn(text.trimStart().slice(0, HEAD_LENGTH)).values().next().value;
}

/** Whether a file's command line shows that its output went through `grep` or the like. */
export function isFiltered(text: string): boolean {
  return firstCommand(text)?.isFiltered === true;
}

export function outputLines(text: string): string[] {
  const lines = linesOf(text).map((line) => {
    if (CHATTER.test(line)) return '';
    const [, json, rest = ''] = PROMPT_AFTER_JSON.exec(line) ?? [];
    return json && isPrompt(rest) ? json : line;
  });
  const first = lines.findIndex((line) => line !== '');
  return withoutCommonIndent(lines).map((line, index) =>
    isPrompt(line) || (index === first && BARE_COMMAND.test(line)) ? PROMPT_LINE : line,
  );
}

/** A file that holds the output of one command. */
export function outputOf(text: string): string {
  return outputLines(text)
    .map((line) => (line === PROMPT_LINE ? '' : line))
    .join('\n');
}

/** The device to which a pasted command limited its output, as in `bridge fdb show dev flannel.1`. */
export function deviceInCommand(text: string): string | undefined {
  return / (?:dev|brport) ([\w.-]+)$/.exec(firstCommand(text)?.words.join(' ') ?? '')?.[1];
}

/** Whether a command's error message was saved in place of its output. */
export function isFailure(output: string): boolean {
  const [first = ''] = output.trimStart().split('\n', 1);
  // sysctl complains about single keys and goes on.
  return !/^[[{#]|^(?:sysctl|error): .*(?:key|stat) /.test(first) && FAILURE.test(first);
}
