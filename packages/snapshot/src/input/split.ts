// Cuts a paste into commands and their output, and keeps track of where each was typed.
import { type Command, type PodName, parseCommand } from '../capture/command.ts';
import {
  BARE_COMMAND,
  CHATTER,
  linesOf,
  PROMPT_AFTER_JSON,
  splitPrompt,
  withoutCommonIndent,
} from '../capture/pasted.ts';
import type { Origin } from './ledger.ts';
import { isProse } from './prose.ts';

/** Where commands ran. Pieces that share one of these objects ran in the same place. */
export interface Shell {
  /** As a prompt, `ssh` or `hostname` gave it. It may turn out to be a pod's name, or a laptop's. */
  host?: string;
  /** The input says outright that this is a node, as a capture's folder and a collector's report do. */
  isNode?: true;
  pod?: PodName;
  /** A container or a network namespace that is not known as a pod. */
  isElsewhere?: true;
}

export interface Piece extends Origin {
  shell: Shell;
  /** Absent for output that stands by itself. */
  command?: Command;
  lines: string[];
  /** The line of the source that `lines` starts at. */
  firstLine: number;
  /** The words just above it, or its file's path. They may name the node. */
  caption?: string;
}

const FENCE = /^\s{0,8}(?:```|~~~)/;
const LONGEST_CAPTION = 200;
const MOST_CONTINUATIONS = 20;

const HOST_IN_PROMPT = [
  /@([\w.-]+)/, // root@node:~#
  /^\[([\w.-]+)(?:\]: | [~/])/, // [node]: PS C:\> and [node ~]#
  /^(?!PS )([\w.-]{2,})[: ][~/]/, // node:~ # and node ~ #
  /^(?!(?:ba|a|z|k)?sh\b)([a-z][\w.-]*)[$#%]$/, // node#, but not bash-5.1#
];

function hostIn(prompt: string): string | undefined {
  const own = prompt.replace(/^\([^()]*\) ?/, '');
  const host = HOST_IN_PROMPT.map((pattern) => pattern.exec(own)?.[1]).find(Boolean);
  return host === 'localhost' ? undefined : host;
}

/** A prompt without its folder, which changes as one works. */
function styleOf(prompt: string): string {
  return hostIn(prompt) ?? prompt.replace(/^([~/]).*(.)$/, '/ $2').replace(/^PS.*/, 'PS');
}

/** Follows `ssh`, `kubectl exec` and `exit` through a paste, to tell where each command ran. */
class Shells {
  readonly #byHost = new Map<string, Shell>();
  #unnamed: Shell;
  /** Shells that were opened and not yet left, each with the prompt that it was opened from. */
  #opened: { shell: Shell; outer: string; prompt?: string; keepsPrompt?: true }[] = [];

  constructor(first: Shell) {
    this.#unnamed = first;
  }

  get current(): Shell {
    return this.#opened.at(-1)?.shell ?? this.#unnamed;
  }

  /** After prose, a bare prompt may be any machine's. Only `exit` ends a namespace's shell, since no prompt shows its end. */
  forget(): void {
    if (!this.#unnamed.isNode) this.#unnamed = {};
    this.#opened = this.#opened.filter(({ keepsPrompt }) => keepsPrompt);
  }

  /** `exit` was typed in `shell`. */
  leave(shell: Shell): void {
    const top = this.#opened.at(-1);
    if (!top?.keepsPrompt || top.shell === shell) this.#opened.pop();
  }

  /** The shell that `command`, typed at `prompt`, runs in. */
  run(prompt: string, command: Command): Shell {
    const here = this.#at(prompt);
    const { host, pod, isElsewhere, keepsPrompt } = command;
    if (!host && !pod && !isElsewhere) return here;
    const there = host && !pod && !isElsewhere ? this.#named(host) : { pod, isElsewhere };
    if (command.words.length === 0) {
      const inner = keepsPrompt && hostIn(prompt);
      this.#opened.push({ shell: there, outer: styleOf(prompt), prompt: inner, keepsPrompt });
    }
    return there;
  }

  #at(prompt: string): Shell {
    const [host, style] = [hostIn(prompt), styleOf(prompt)];
    const top = this.#opened.at(-1);
    if (top) {
      top.prompt ??= style;
      if (top.keepsPrompt) return host === undefined || style === top.prompt ? top.shell : this.#named(host);
      // A named prompt that is the same as before means that the shell never opened, or has ended.
      const isBack = style === top.outer && (host !== undefined || style !== top.prompt);
      const isInside = !isBack && (host === undefined || (style === top.prompt && !top.shell.host));
      if (isInside) return top.shell;
      this.#opened.pop();
      if (this.#opened.at(-1)?.keepsPrompt) return this.#at(prompt);
    }
    if (host) return this.#named(host);
    // BusyBox's prompt, as nearly every debugging pod shows it.
    return style === '/ #' && !this.#unnamed.isNode ? { isElsewhere: true } : this.current;
  }

  #named(host: string): Shell {
    const shell = this.#byHost.get(host) ?? { host };
    this.#byHost.set(host, shell);
    return shell;
  }
}

/** Plain lines, without the marks of a quoted mail or comment. */
function plainLines(text: string): string[] {
  const lines = linesOf(text);
  const isQuote = (line = ''): boolean => /^>(?: |$)/.test(line);
  return lines.map((line, index) =>
    isQuote(line) && (isQuote(lines[index - 1]) || isQuote(lines[index + 1])) ? line.slice(2) : line,
  );
}

/** `ip route` on a line of its own is a command, and `route to host is missing` is not. */
function commandIn(line: string, next: string | undefined): { prompt: string; typed: string } | undefined {
  // Markdown indents a block of code by four blanks.
  const prompted = splitPrompt(line) ?? (/^ {4}[\w[$]/.test(line) ? splitPrompt(line.slice(4)) : undefined);
  if (prompted) return prompted;
  const bare = line.replace(/^`([^`]+)`:?$/, '$1');
  return BARE_COMMAND.test(bare) && !isProse(bare, next) ? { prompt: '', typed: bare } : undefined;
}

export interface Paste {
  pieces: Piece[];
  proseLines: number;
}

/** `shell` is where the paste was made, as far as its file's place tells. `onPiece` may refuse one more by throwing. */
export function splitPaste(
  text: string,
  origin: Pick<Piece, 'source' | 'shell' | 'caption'>,
  onPiece?: () => void,
): Paste {
  const lines = plainLines(text);
  const shells = new Shells(origin.shell);
  const pieces: Piece[] = [];
  let open: Piece | undefined;
  let { caption } = origin;
  let proseLines = 0;
  let isFenced = false;

  const start = (index: number, output: number, shell: Shell, command?: Command): Piece => {
    onPiece?.();
    const firstLine = output + 1;
    const piece = { source: origin.source, line: index + 1, firstLine, shell, command, caption, lines: [] };
    pieces.push(piece);
    return piece;
  };
  const hasOutput = (): boolean => open?.lines.some((line) => line !== '') ?? false;

  for (let index = 0; index < lines.length; index++) {
    let line = lines[index] ?? '';
    const [, json, rest = ''] = PROMPT_AFTER_JSON.exec(line) ?? [];
    if (json && splitPrompt(rest)) {
      open?.lines.push(json);
      line = rest;
    }
    const entered = commandIn(line, lines[index + 1]);
    if (FENCE.test(line)) {
      isFenced = !isFenced;
      // A command may stand above the fence that holds its output.
      if (isFenced && open?.command && !hasOutput()) open.lines.push('');
      else open = undefined;
    } else if (entered?.prompt === '#' && entered.typed === '' && open) open.lines.push('');
    else if (entered) {
      const first = index;
      let { typed } = entered;
      while (/[\\|`]$/.test(typed) && index < first + MOST_CONTINUATIONS && index + 1 < lines.length) {
        typed = `${typed.replace(/[\\`]$/, '')} ${lines[++index]?.replace(/^>+ /, '')}`;
      }
      const command = parseCommand(typed);
      const shell = shells.run(entered.prompt, command);
      if (/^(?:exit|logout)$/.test(typed)) shells.leave(shell);
      open = typed === '' ? undefined : start(first, index + 1, shell, command);
    } else if (CHATTER.test(line)) open?.lines.push('');
    else if (!isFenced && isProse(line, lines[index + 1]) && !(open && belongsTo(open, lines, index))) {
      proseLines++;
      caption = line.slice(0, LONGEST_CAPTION);
      open = undefined;
      shells.forget();
    } else if (open || line !== '') {
      open ??= start(index, index, shells.current);
      open.lines.push(line);
    }
  }
  return { pieces: pieces.map((piece) => ({ ...piece, lines: withoutCommonIndent(piece.lines) })), proseLines };
}

/** A web page, a login banner and a file's comments read like prose, but follow their command with no gap. */
function isReply({ words: [program] }: Command, output: string[]): boolean {
  if (program === undefined) return true;
  return /^(?:curl|wget|nc|cat)$/.test(program) && output.at(-1) !== '';
}

/** A sentence amid a table stays in it. It is then refused as damage, where cutting there would pass half for the whole. */
function belongsTo({ command, lines: output }: Piece, lines: string[], index: number): boolean {
  const [line = '', below = '', next] = lines.slice(index, index + 3);
  const goesOn = below !== '' && !FENCE.test(below) && !isProse(below, next) && !commandIn(below, next);
  return (
    (command !== undefined && isReply(command, output)) || (Boolean(output.at(-1)) && goesOn && !line.endsWith(':'))
  );
}
