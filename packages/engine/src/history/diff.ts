import { type CollectedFact, type Fact, isCollected } from '@podpath/snapshot/wire';
import type { StateChange } from '../finding.ts';
import { distinct } from '../view/index.ts';
import { type Item, itemsOf } from './wording.ts';

/** A change without its time, which the caller knows. */
export type Difference = Omit<StateChange, 'at'>;

/** Only the chunks that the other side lacks are read, so the cost follows the change and not the table. */
function itemsOnlyIn(name: string, fact: CollectedFact<unknown>, other: CollectedFact<unknown>): Map<string, Item> {
  const shared = new Set(other.chunks.map((chunk) => chunk.hash));
  const entries = fact.chunks.flatMap((chunk) => (shared.has(chunk.hash) ? [] : chunk.entries));
  return new Map(itemsOf(name, entries).map((item) => [item.name, item]));
}

function details({ fields }: Item): string {
  const known = Object.entries(fields).filter(([, value]) => value !== undefined);
  return known.length > 0 && known.length <= 5 ? ` (${known.map((field) => field.join(' ')).join(', ')})` : '';
}

function linesOnlyIn(item: Item, other: Item): string[] {
  const shared = new Set(other.lines);
  return item.lines?.filter((line) => !shared.has(line)) ?? [];
}

function changesTo(before: Item | undefined, after: Item | undefined): string[] {
  if (!before) return after ? [`appeared${details(after)}`] : [];
  if (!after) return [`is gone${details(before)}`];
  const fields = distinct([...Object.keys(before.fields), ...Object.keys(after.fields)]);
  return [
    ...fields
      .filter((field) => before.fields[field] !== after.fields[field])
      .map((field) => `${field} changed from ${before.fields[field] ?? 'none'} to ${after.fields[field] ?? 'none'}`),
    ...linesOnlyIn(before, after).map((line) => `lost \`${line}\``),
    ...linesOnlyIn(after, before).map((line) => `gained \`${line}\``),
  ];
}

/** How one fact of a node, or of the cluster, differs. A fact that either side lacks has not been seen to change. */
function diffFact(
  node: string | undefined,
  fact: string,
  before: Fact<unknown> | undefined,
  after: Fact<unknown> | undefined,
): Difference[] {
  if (!isCollected(before) || !isCollected(after)) return [];
  const old = itemsOnlyIn(fact, before, after);
  const current = itemsOnlyIn(fact, after, before);
  return distinct([...old.keys(), ...current.keys()]).flatMap((name) => {
    const subject = node === undefined ? name : `${name} on ${node}`;
    const owner = node ?? (current.get(name) ?? old.get(name))?.node;
    return changesTo(old.get(name), current.get(name)).map((change) => ({
      ...(owner !== undefined && { node: owner }),
      fact,
      text: `${subject}: ${change}`,
    }));
  });
}

/** Two versions of a fact. The cluster's own source has an empty name. */
export interface Edit {
  source: string;
  fact: string;
  before: Fact<unknown> | undefined;
  after: Fact<unknown> | undefined;
  /** So much differs that it was not read. */
  isTooLarge?: true;
}

export function differencesIn({ source, fact, before, after, isTooLarge }: Edit): Difference[] {
  if (!isTooLarge) return diffFact(source || undefined, fact, before, after);
  return [
    { ...(source && { node: source }), fact, text: `${fact}${source && ` on ${source}`}: changed too much to list` },
  ];
}

export function changesIn(edit: Edit & { at: number }): StateChange[] {
  const at = new Date(edit.at).toISOString();
  return differencesIn(edit).map((change) => ({ at, ...change }));
}

/** Those entries of a fact that a change can be told of. The others come and go with pods and services. */
export function describedEntries(fact: string, entries: readonly unknown[]): unknown[] {
  return entries.filter((entry) => itemsOf(fact, [entry]).length > 0);
}
