import { type ClusterState, type CollectedFact, type Fact, isCollected } from '@podpath/snapshot/wire';
import type { StateChange } from '../finding.ts';
import { compareText, distinct } from '../view/index.ts';
import { DESCRIBED_FACTS, type Item, itemsOf } from './wording.ts';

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

/** One stored change of a fact. The cluster's own source has an empty name. */
export function changesIn(edit: {
  at: number;
  source: string;
  fact: string;
  before: Fact<unknown>;
  after: Fact<unknown>;
}): StateChange[] {
  const at = new Date(edit.at).toISOString();
  return diffFact(edit.source || undefined, edit.fact, edit.before, edit.after).map((change) => ({ at, ...change }));
}

type AnyFacts = Readonly<Record<string, Fact<unknown> | undefined>>;

function diffSource(node: string | undefined, before: AnyFacts = {}, after: AnyFacts = {}): Difference[] {
  return DESCRIBED_FACTS.flatMap((fact) => diffFact(node, fact, before[fact], after[fact]));
}

/** The cluster's changes first, then each node's, and last the probes, which are only their effect. */
export function diffStates(before: ClusterState, after: ClusterState): Difference[] {
  const names = [...after.nodes.keys()].sort(compareText);
  const differences = [
    ...diffSource(undefined, before.cluster?.facts, after.cluster?.facts),
    ...names.flatMap((name) => diffSource(name, before.nodes.get(name)?.facts, after.nodes.get(name)?.facts)),
  ];
  return differences.sort((a, b) => Number(a.fact === 'probes') - Number(b.fact === 'probes'));
}
