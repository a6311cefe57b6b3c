export interface Option {
  name: string;
  negated: boolean;
  values: string[];
}

/** A match module or a target, with its options. The matches that need no module have the name `''`. */
export interface Clause {
  name: string;
  options: Option[];
}

export interface Clauses {
  matches: Clause[];
  target?: Clause & { isGoto: boolean };
}

const WORD = /"(?:[^"\\]|\\.)*"?|\S+/g;
const BASIC_OPTIONS = new Set(['-s', '-d', '-i', '-o', '-p', '-f']);
/** Their value is free text, which is printed bare if it is one word, even `-j`. */
const TEXT_OPTIONS = new Set(['--comment', '--log-prefix', '--nflog-prefix', '--string']);

export function readClauses(text: string): Clauses {
  const basic: Clause = { name: '', options: [] };
  const clauses: Clauses = { matches: [basic] };
  const words = (text.match(WORD) ?? []).values();
  const nextWord = (): string => words.next().value ?? '';
  let clause = basic;
  let option: Option | undefined;
  let negated = false;
  for (const word of words) {
    if (word === '-m') {
      clause = { name: nextWord(), options: [] };
      clauses.matches.push(clause);
    } else if (word === '-j' || word === '-g') {
      clauses.target = { name: nextWord(), options: [], isGoto: word === '-g' };
      clause = clauses.target;
    } else if (word.startsWith('-')) {
      option = { name: word, negated, values: TEXT_OPTIONS.has(word) ? [nextWord()] : [] };
      (BASIC_OPTIONS.has(word) ? basic : clause).options.push(option);
    } else if (word !== '!') {
      option?.values.push(word);
    }
    negated = word === '!';
  }
  return clauses;
}

export function optionValue(options: readonly Option[], name: string): string | undefined {
  return options.find((option) => option.name === name)?.values[0];
}

export function hasOption(options: readonly Option[], name: string): boolean {
  return options.some((option) => option.name === name);
}

/** Reads `VALUE` or `VALUE/MASK`. */
export function readMark(text: string): { value: number; mask: number } | undefined {
  const [value = Number.NaN, mask = 0xffffffff] = text.split('/').map(Number);
  return Number.isInteger(value) && Number.isInteger(mask) ? { value, mask } : undefined;
}
