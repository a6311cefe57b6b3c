import type { NftSet } from '@podpath/snapshot/wire';
import { memoize } from '../../../view/memo.ts';
import { every, type Truth } from '../../truth.ts';
import { compilePattern, type Datatype, EPHEMERAL_PORT, type Pattern, type Value } from './datatypes.ts';
import { splitOutside, Words } from './tokens.ts';

export type Elements = Pick<NftSet, 'elements' | 'flags'>;

export interface Element {
  /** One for each part of the key. */
  patterns: Pattern[];
  /** In a map, what follows the colon. */
  data: string;
}

interface Index {
  /** Those with a constant key. kube-proxy's maps have one for each service port. */
  exact: Map<string, Element>;
  ranged: Element[];
  fallback?: Element;
}

export interface Lookup {
  /** Whether any element matches. */
  found: Truth;
  /** The elements that do, or may. */
  candidates: Element[];
}

function buildIndex({ elements }: Elements, types: readonly Datatype[]): Index {
  const index: Index = { exact: new Map(), ranged: [] };
  for (const text of elements) {
    const [key = '', data = ''] = splitOutside(text, ' : ');
    const parts = types[0]?.isFlags && types.length === 1 ? [key] : new Words(key).concatenation();
    const element = { patterns: types.map((type, at) => compilePattern(type, parts[at] ?? '')), data };
    const constants = types.map((type, at) => type.parse(parts[at] ?? ''));
    if (key === '*') index.fallback = element;
    else if (constants.includes(undefined)) index.ranged.push(element);
    else index.exact.set(constants.join(' '), element);
  }
  return index;
}

const indexesOf = memoize((_set: Elements) => new Map<string, Index>());

function indexOf(set: Elements, types: readonly Datatype[]): Index {
  const indexes = indexesOf(set);
  const signature = types.map((type) => type.name).join();
  const index = indexes.get(signature) ?? buildIndex(set, types);
  indexes.set(signature, index);
  return index;
}

function exactCandidates({ exact }: Index, key: readonly Value[]): Element[] {
  if (key.includes(EPHEMERAL_PORT)) return [];
  if (key.some((value) => typeof value === 'symbol')) return [...exact.values()];
  const element = exact.get(key.join(' '));
  return element ? [element] : [];
}

export function lookUp(set: Elements, types: readonly Datatype[], key: readonly Value[]): Lookup {
  const index = indexOf(set, types);
  const lookup: Lookup = { found: false, candidates: [] };
  for (const element of [...exactCandidates(index, key), ...index.ranged]) {
    const truth = every(key, (value, at) => element.patterns[at]?.(value) ?? 'unknown');
    if (truth === true) return { found: true, candidates: [element] };
    if (truth === false) continue;
    lookup.candidates.push(element);
    if (lookup.found !== 'unknown') lookup.found = truth;
  }
  if (index.fallback)
    return { found: lookup.found === false || lookup.found, candidates: [...lookup.candidates, index.fallback] };
  // Rules fill such a set as packets pass, as for session affinity, so its listing is only one moment's.
  if (lookup.found === false && set.flags?.includes('dynamic')) lookup.found = 'random';
  return lookup;
}
