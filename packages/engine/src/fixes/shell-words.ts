// Reads back the POSIX command lines that fixes are written in, so that a last pass can tell a program's name from the
// same word in quoted text. It expands nothing.

export interface ShellWord {
  /** Without its quotes. */
  text: string;
  /** The index in the line just after the word. */
  end: number;
  /** The shell would expand part of it, so `text` is not its value. */
  expands: boolean;
}

export interface SimpleCommand {
  /** The program and its arguments, without the keywords and assignments before them. */
  words: ShellWord[];
  /** The files that it is redirected to or from. */
  files: string[];
}

const KEYWORD_OR_ASSIGNMENT = /^(!|\{|\}|if|then|elif|else|fi|while|until|do|done|\w+=.*)$/s;
const SEPARATORS = '|&;()\n';
const WORD_ENDS = `${SEPARATORS}<> \t`;

class Reader {
  readonly commands: SimpleCommand[] = [];
  readonly #line: string;
  #at = 0;
  #hereDocumentEnd: string | undefined;

  constructor(line: string) {
    this.#line = line;
  }

  /** Reads up to the end, or past the character that closes a substitution or a subshell. */
  readCommands(closer?: string): void {
    let command: SimpleCommand = { words: [], files: [] };
    while (this.#at < this.#line.length) {
      const char = this.#line.charAt(this.#at);
      if (char === closer) {
        this.#at += 1;
        return;
      }
      if (this.#take(/([ \t]|\\\n)+|#.*/y)) continue;
      const redirection = this.#take(/\d?(<<-?|>>|[<>]&?)[ \t]*/y);
      if (redirection) {
        const { text } = this.#readWord(closer);
        if (redirection.includes('<<')) this.#hereDocumentEnd = text;
        else command.files.push(text);
      } else if (SEPARATORS.includes(char)) {
        this.#at += 1;
        if (char === '(') this.readCommands(')');
        if (char === '\n') this.#skipHereDocument();
        command = { words: [], files: [] };
      } else {
        const word = this.#readWord(closer);
        if (command.words.length === 0 && KEYWORD_OR_ASSIGNMENT.test(word.text)) continue;
        if (command.words.push(word) === 1) this.commands.push(command);
      }
    }
  }

  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const taken = pattern.exec(this.#line)?.[0];
    this.#at += taken?.length ?? 0;
    return taken;
  }

  #skipHereDocument(): void {
    while (this.#hereDocumentEnd !== undefined) {
      const text = this.#take(/[^\n]*\n?/y);
      if (!text || text.trim() === this.#hereDocumentEnd) this.#hereDocumentEnd = undefined;
    }
  }

  #readWord(closer: string | undefined): ShellWord {
    let text = '';
    let expands = false;
    let inDoubleQuotes = false;
    while (this.#at < this.#line.length) {
      const char = this.#line.charAt(this.#at);
      if (!inDoubleQuotes && (WORD_ENDS.includes(char) || char === closer)) break;
      this.#at += 1;
      expands ||= char === '$' || char === '`';
      if (char === '"') inDoubleQuotes = !inDoubleQuotes;
      else if (char === '\\') text += this.#take(/./sy) ?? '';
      else if (char === "'" && !inDoubleQuotes) text += this.#take(/[^']*'?/y)?.replace(/'$/, '');
      else if (char === '`') this.readCommands('`');
      else if (char === '$' && this.#take(/\(/y)) this.readCommands(')');
      else text += char;
    }
    return { text, end: this.#at, expands };
  }
}

/** Every command of a line, including those in pipelines, loops and substitutions. */
export function commandsIn(line: string): SimpleCommand[] {
  const reader = new Reader(line);
  reader.readCommands();
  return reader.commands;
}
