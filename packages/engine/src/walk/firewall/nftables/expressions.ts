import type { Packet } from '../../packet.ts';
import { all, every, not, type Truth } from '../../truth.ts';
import { type Effect, type Match, OPAQUE, type Statement, type Surroundings } from '../rule.ts';
import {
  ABSENT,
  CT_STATUS,
  compilePattern,
  type Datatype,
  NUMBER,
  rangePattern,
  UNKNOWN,
  type Value,
} from './datatypes.ts';
import { readSelector, type Selector } from './selectors.ts';
import { type Elements, type Lookup, lookUp } from './sets.ts';
import { splitOutside, Words } from './tokens.ts';

/** The table whose named sets a rule refers to. */
export interface Scope {
  family: string;
  table: string;
}

const OPERATORS: Record<string, (left: bigint, right: bigint) => bigint> = {
  '&': (left, right) => left & right,
  '|': (left, right) => left | right,
  '^': (left, right) => left ^ right,
  '<<': (left, right) => BigInt.asUintN(32, left << (right % 64n)),
  '>>': (left, right) => left >> right,
};
/** Real rules have two or three. */
const MAX_OPERATORS = 16;
const LARGEST = 1n << 130n;

function constant(type: Datatype, text: string): Selector {
  const value = type.parse(text) ?? UNKNOWN;
  return { type, read: () => value };
}

function combine(left: Selector, operator: string, right: Selector): Selector {
  const read = (packet: Packet, around: Surroundings): Value => {
    const [a, b] = [left.read(packet, around), right.read(packet, around)];
    if (a === ABSENT || b === ABSENT) return ABSENT;
    return typeof a === 'bigint' && typeof b === 'bigint' ? (OPERATORS[operator]?.(a, b) ?? UNKNOWN) : UNKNOWN;
  };
  return { type: left.type, read };
}

/** A selector with the bitwise operations that follow it. nft prints them in the order in which they apply. */
function readOperations(first: Selector, words: Words): Selector {
  let term = first;
  for (let count = 0; Object.hasOwn(OPERATORS, words.peek()); count++) {
    const operator = words.next();
    const operand = readSelector(words) ?? constant(first.type, words.next());
    term = count < MAX_OPERATORS ? combine(term, operator, operand) : constant(first.type, '');
  }
  return term;
}

/** The left side of a match or the key of a map: one term, or several joined by dots. Empty if none is next. */
export function readKey(words: Words): Selector[] {
  const key: Selector[] = [];
  do {
    const selector = readSelector(words);
    if (!selector) return [];
    key.push(readOperations(selector, words));
  } while (words.take('.'));
  return key;
}

/** The right side of `meta mark set`. */
export function readNumber(words: Words): Selector {
  const group = /^\(([^()]*)\)$/.exec(words.peek())?.[1];
  if (group !== undefined) words.next();
  const first =
    group === undefined ? (readSelector(words) ?? constant(NUMBER, words.next())) : readNumber(new Words(group));
  return readOperations(first, words);
}

type SetLookup = (packet: Packet, around: Surroundings) => Lookup | typeof ABSENT | typeof UNKNOWN;

function compileLookup(key: readonly Selector[], setText: string, scope: Scope): SetLookup {
  const anonymous: Elements | undefined = setText.startsWith('{')
    ? { elements: splitOutside(setText.slice(1, -1), ',') }
    : undefined;
  const types = key.map((selector) => selector.type);
  return (packet, around) => {
    const values = key.map((selector) => selector.read(packet, around));
    if (values.includes(ABSENT)) return ABSENT;
    const set = anonymous ?? around.nftSet(scope.family, scope.table, setText.slice(1));
    return set ? lookUp(set, types, values) : UNKNOWN;
  };
}

/** Whether a map has an element for every number that its random key can draw. */
function coversEveryDraw([selector]: readonly Selector[], { candidates }: Lookup): boolean {
  const draws = selector?.draws;
  if (!draws) return false;
  if (candidates.length >= draws.count) return true;
  const covered = (draw: bigint): boolean => candidates.some(({ patterns }) => patterns[0]?.(draw) === true);
  return draws.count <= 1000 && Array.from({ length: draws.count }, (_, at) => BigInt(draws.first + at)).every(covered);
}

/** A statement that does what the map's element says, and that does not match where the map has none. */
export function compileMap(
  key: readonly Selector[],
  setText: string,
  scope: Scope,
  effectOf: (data: string, packet: Packet) => Effect,
): Statement {
  const find = compileLookup(key, setText, scope);
  return (packet, around) => {
    const lookup = find(packet, around);
    if (lookup === ABSENT) return false;
    if (lookup === UNKNOWN) return OPAQUE;
    const options = lookup.candidates.map(({ data }) => effectOf(data, packet));
    if (typeof lookup.found === 'boolean') return options[0] ?? false;
    return { kind: 'choice', why: lookup.found, options: coversEveryDraw(key, lookup) ? options : [false, ...options] };
  };
}

type ValuesTest = (values: Value[]) => Truth;

function orderTest(type: Datatype, operator: string, text: string): ValuesTest {
  const limit = type.parse(text);
  if (typeof limit !== 'bigint') return () => 'unknown';
  const step = operator.endsWith('=') ? 0n : 1n;
  const pattern = rangePattern(
    operator.startsWith('<') ? { low: 0n, high: limit - step } : { low: limit + step, high: LARGEST },
  );
  return ([value = UNKNOWN]) => pattern(value);
}

function readFlags(type: Datatype, words: Words): bigint | string | undefined {
  const names = [words.next()];
  while (words.take('|')) names.push(words.next());
  return type.parse(names.join());
}

/** `a,b` asks for any of them, `a / a,b` for exactly `a` among them, and `== a` for `a` alone. */
function flagsTest({ type, name }: Selector, operator: string | undefined, words: Words): ValuesTest {
  const wanted = readFlags(type, words);
  const mask = words.take('/') ? readFlags(type, words) : -1n;
  const asksForAny = mask === -1n && (operator === undefined || operator === '!');
  // Only some status bits are modelled, so the whole word cannot be compared.
  const isPartial = type === CT_STATUS && name !== undefined && mask === -1n && !asksForAny;
  return ([value]) => {
    if (typeof value !== 'bigint' || typeof wanted !== 'bigint' || typeof mask !== 'bigint' || isPartial)
      return 'unknown';
    return asksForAny ? (value & wanted) !== 0n : (value & mask) === wanted;
  };
}

function readTest(key: readonly Selector[], operator: string | undefined, words: Words): ValuesTest {
  const [first] = key;
  if (first && operator && /^[<>]/.test(operator)) return orderTest(first.type, operator, words.next());
  if (first?.type.isFlags && key.length === 1) return flagsTest(first, operator, words);
  const parts = words.concatenation();
  const patterns = key.map(({ type }, at) => compilePattern(type, parts[at] ?? ''));
  return (values) => every(patterns, (pattern, at) => pattern(values[at] ?? UNKNOWN));
}

/** What follows the key of a match: an optional operator, and a value or a set. */
export function readComparison(key: readonly Selector[], words: Words, scope: Scope): Match {
  const operator = words.take('==', '!=', '!', '<', '>', '<=', '>=');
  const signed = (truth: Truth): Truth => (operator?.startsWith('!') ? not(truth) : truth);
  if (/^[{@]/.test(words.peek())) {
    const find = compileLookup(key, words.next(), scope);
    const isJudged = key.every(({ type }) => type !== CT_STATUS);
    return (packet, around) => {
      const lookup = find(packet, around);
      if (lookup === ABSENT) return false;
      return lookup === UNKNOWN || !isJudged ? 'unknown' : signed(lookup.found);
    };
  }
  const test = readTest(key, operator, words);
  return (packet, around) => {
    const values = key.map((selector) => selector.read(packet, around));
    return all(!values.includes(ABSENT), signed(test(values)));
  };
}
