// Calico's selector language: `role == 'db' && !has(canary) || tier in {'a', 'b'}`.
import { every, hasLabel, type LabelTest, labelIs, negated, some, unreadable } from '../../../policy/index.ts';

/** A quoted value, an operator, or a word. Any other character is a token of its own, which nothing accepts. */
const TOKEN = /"[^"]*"|'[^']*'|==|!=|&&|\|\||[\w./-]+|\S/g;
const MAX_NESTING = 32;

/** The label that every end in a namespace has. */
export const NAMESPACE_LABEL = 'projectcalico.org/namespace';

class Unparsable extends Error {}

class Parser {
  readonly #tokens: string[];
  readonly #everything: LabelTest;
  #next = 0;

  constructor(text: string, everything: LabelTest) {
    this.#tokens = text.match(TOKEN) ?? [];
    this.#everything = everything;
  }

  parse(): LabelTest {
    const test = this.#tokens.length === 0 ? this.#everything : this.#alternatives(0);
    if (this.#next < this.#tokens.length) throw new Unparsable();
    return test;
  }

  /** Takes these tokens if they come next. */
  #takes(...tokens: string[]): boolean {
    const found = tokens.every((token, offset) => this.#tokens[this.#next + offset] === token);
    if (found) this.#next += tokens.length;
    return found;
  }

  #take(pattern: RegExp): string {
    const token = this.#tokens[this.#next++];
    if (token === undefined || !pattern.test(token)) throw new Unparsable();
    return token;
  }

  #separated<Item>(separator: string, read: () => Item): Item[] {
    const items = [read()];
    while (this.#takes(separator)) items.push(read());
    return items;
  }

  #alternatives(depth: number): LabelTest {
    const groups = this.#separated('||', () => this.#separated('&&', () => this.#term(depth)));
    return (labels) => some(groups, (terms) => every(terms, (term) => term(labels)));
  }

  #term(depth: number): LabelTest {
    if (depth > MAX_NESTING) throw new Unparsable();
    if (this.#takes('!')) return negated(this.#term(depth + 1));
    if (this.#takes('all', '(', ')')) return this.#everything;
    if (this.#takes('global', '(', ')')) return negated(this.#everything);
    if (this.#takes('has', '(')) return this.#closed(hasLabel(this.#key()));
    if (this.#takes('(')) return this.#closed(this.#alternatives(depth + 1));
    return this.#comparison(this.#key());
  }

  #closed(test: LabelTest): LabelTest {
    this.#take(/^\)$/);
    return test;
  }

  #comparison(key: string): LabelTest {
    const compared = (fits: (value: string, wanted: string) => boolean): LabelTest => {
      const wanted = this.#value();
      return labelIs(key, (value) => fits(value, wanted));
    };
    if (this.#takes('==')) return compared((value, wanted) => value === wanted);
    if (this.#takes('!=')) return negated(compared((value, wanted) => value === wanted));
    if (this.#takes('contains')) return compared((value, wanted) => value.includes(wanted));
    if (this.#takes('starts', 'with')) return compared((value, wanted) => value.startsWith(wanted));
    if (this.#takes('ends', 'with')) return compared((value, wanted) => value.endsWith(wanted));
    if (this.#takes('in')) return this.#among(key);
    if (this.#takes('not', 'in')) return negated(this.#among(key));
    throw new Unparsable();
  }

  #among(key: string): LabelTest {
    this.#take(/^\{$/);
    const values = new Set<string>();
    while (!this.#takes('}')) {
      values.add(this.#value());
      if (this.#tokens[this.#next] !== '}') this.#take(/^,$/);
    }
    return labelIs(key, (value) => values.has(value));
  }

  #key(): string {
    return this.#take(/^[\w./-]+$/);
  }

  #value(): string {
    return this.#take(/^(["']).*\1$/s).slice(1, -1);
  }
}

/** `everything` is what `all()` means. In a namespace selector that is any namespace, and `global()` is none. */
export function calicoSelector(text: string, everything: LabelTest = () => true): LabelTest {
  try {
    return new Parser(text, everything).parse();
  } catch (error) {
    if (error instanceof Unparsable) return () => unreadable(`the selector ${text.slice(0, 100)}`);
    throw error;
  }
}
