// Random edits for property tests. `next` gives a whole number below 1,000.
import type { ClusterEntries, NodeEntries } from '@podpath/snapshot/wire';
import fc from 'fast-check';
import type { Scenario } from './scenario.ts';

export const numbers = fc.infiniteStream(fc.noBias(fc.nat(999))).map((stream) => () => stream.next().value as number);

export function shuffled<Item>(items: readonly Item[], next: () => number): Item[] {
  return items
    .map((item) => ({ item, rank: next() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

export function thinOut(scenario: Scenario, isRemoved: () => boolean): Scenario {
  for (const fact of Object.keys(scenario.cluster ?? {}) as (keyof ClusterEntries)[])
    if (isRemoved()) scenario.dropFromCluster(fact);
  const keepsProbes = !isRemoved();
  for (const [node, { facts }] of scenario.nodes) {
    const names = Object.keys(facts) as (keyof NodeEntries)[];
    scenario.drop(node, ...names.filter((fact) => (fact === 'probes' ? !keepsProbes : isRemoved())));
  }
  return scenario;
}

/** Makes some probes fail, of a few kinds, at one node or at all: faults that no capture has. */
export function failSome(scenario: Scenario, next: () => number): Scenario {
  const probes = [...scenario.nodes.keys()].flatMap((from) =>
    scenario.entries(from, 'probes').map((probe) => ({ from, probe })),
  );
  const examples = shuffled(probes, next).slice(0, 1 + (next() % 3));
  const spread = next() % 3;
  for (const example of examples) {
    const alike = probes.filter(({ probe }) => probe.kind === example.probe.kind);
    const chosen = [[example], alike.filter(({ from }) => from === example.from), alike][spread] ?? [];
    for (const { probe } of chosen) probe.result = 'fail';
  }
  return scenario;
}
