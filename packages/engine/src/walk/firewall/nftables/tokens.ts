const CLOSERS: Record<string, string> = { '{': '}', '(': ')' };

/** Cuts text at each separator that is outside quotes and brackets. */
export function splitOutside(text: string, separator: string): string[] {
  const pieces: string[] = [];
  const open: string[] = [];
  let start = 0;
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if (character === open.at(-1)) open.pop();
    else if (open.at(-1) === '"') continue;
    else if (character === '"' || character in CLOSERS) open.push(CLOSERS[character] ?? '"');
    else if (open.length === 0 && text.startsWith(separator, index)) {
      pieces.push(text.slice(start, index));
      start = index + separator.length;
    }
  }
  return [...pieces, text.slice(start)].map((piece) => piece.trim()).filter((piece) => piece !== '');
}

export function unquoted(word: string): string {
  return word.replace(/^"(.*)"$/s, '$1');
}

/** The words of a rule. A quoted string, a set in braces or an expression in parentheses is one word. */
export class Words {
  readonly #words: string[];
  #position = 0;

  constructor(text: string) {
    this.#words = splitOutside(text, ' ');
  }

  get done(): boolean {
    return this.#position >= this.#words.length;
  }

  peek(ahead = 0): string {
    return this.#words[this.#position + ahead] ?? '';
  }

  next(): string {
    return this.#words[this.#position++] ?? '';
  }

  /** Takes the next word only if it is one of these. */
  take(...wanted: string[]): string | undefined {
    return wanted.includes(this.peek()) ? this.next() : undefined;
  }

  /** Takes `a . b . c`. */
  concatenation(): string[] {
    const parts = [this.next()];
    while (this.take('.')) parts.push(this.next());
    return parts;
  }
}
