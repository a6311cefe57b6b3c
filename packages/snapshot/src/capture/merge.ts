// Several files may speak of one object: a table gives a node's addresses, and a YAML file its annotations.
import { isObject, type JsonObject } from '../parse/json.ts';
import type { Collected } from '../wire/index.ts';

/** The fields that tell one object from another, for the facts that more than one file can give. */
const IDENTITY = new Map([
  ['links', ['name']],
  ['info', []],
  ['nodes', ['name']],
  ['pods', ['namespace', 'name']],
  ['daemonSets', ['namespace', 'name']],
  ['services', ['namespace', 'name']],
  ['endpointSlices', ['namespace', 'name']],
  ['configMaps', ['namespace', 'name']],
  ['cniResources', ['kind', 'name']],
  ['balancerResources', ['kind', 'namespace', 'name']],
  ['apiServices', ['name']],
  ['namespaces', ['name']],
  ['webhookFailures', ['webhook', 'namespace', 'service', 'failure']],
]);

/** Each of their files is whole in itself: it lists every link, or covers one device. */
const FACTS_OF_WHOLE_FILES = new Set(['links', 'offloads', 'drivers']);

interface GatheredFact {
  entries?: Map<string | number, unknown>;
  unknown?: string;
  /** Every listing so far showed only some of the objects. */
  isPartial?: boolean;
}

export type Gathered = Map<string, GatheredFact>;

function factIn(gathered: Gathered, name: string): GatheredFact {
  const fact = gathered.get(name) ?? {};
  gathered.set(name, fact);
  return fact;
}

/** The later value wins, unless it is a list that its source left empty. Changes `earlier` in place. */
function merged(earlier: unknown, later: unknown): unknown {
  if (Array.isArray(later) && later.length === 0) return earlier ?? later;
  if (!isObject(earlier) || !isObject(later)) return later;
  for (const [key, value] of Object.entries(later)) {
    // Defined, not assigned, because a key may be `__proto__`.
    const field = merged(Object.hasOwn(earlier, key) ? earlier[key] : undefined, value);
    Object.defineProperty(earlier, key, { value: field, enumerable: true, writable: true, configurable: true });
  }
  return earlier;
}

export function addEntries(gathered: Gathered, name: string, entries: readonly unknown[]): void {
  const fact = factIn(gathered, name);
  fact.entries ??= new Map();
  const identity = IDENTITY.get(name);
  for (const entry of entries) {
    const key = identity?.map((field) => (entry as JsonObject)[field]).join('/') ?? fact.entries.size;
    fact.entries.set(key, fact.entries.has(key) ? merged(fact.entries.get(key), entry) : entry);
  }
}

export function markUnknown(gathered: Gathered, name: string, reason: string): void {
  factIn(gathered, name).unknown ??= reason;
}

export function noteExtent(gathered: Gathered, name: string, isPartial: boolean): void {
  const fact = gathered.get(name);
  if (fact) fact.isPartial = isPartial && fact.isPartial !== false;
}

export function partialFacts(gathered: Gathered): string[] {
  return [...gathered].filter(([, fact]) => fact.isPartial).map(([name]) => name);
}

/** A list with a hole in it would read as complete, so one unknown part makes the whole fact unknown. */
export function toCollected<Entries>(gathered: Gathered): Collected<Entries> {
  const facts = [...gathered].map(([name, { entries, unknown }]) => {
    const stands = entries && (unknown === undefined || FACTS_OF_WHOLE_FILES.has(name));
    return [name, stands ? [...entries.values()] : { notCollected: unknown }];
  });
  return Object.fromEntries(facts);
}
