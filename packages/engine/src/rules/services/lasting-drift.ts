// Tells a kube-proxy that has stopped writing from ordinary lag. Rules and Services are read at different moments, and
// either may be the newer. So a difference counts only if it is still there when both have been read again, well after
// it was first seen. Each difference has its own clock on each node. Churn in other Services neither starts nor restarts
// it, and a node does not inherit the clock of one that lagged before it, as in the rollout of a DaemonSet.
import { type ClusterView, groupBy, type NodeView, WAITS } from '../../view/index.ts';
import type { Sightings } from '../sightings.ts';
import { type Drift, type RuleSet, ruleSetsOf } from './service-drift.ts';

/** Differences for each rule set, and clocks in all. They bound what is carried from one evaluation to the next. */
const MOST_TIMED = 50;
const MOST_CLOCKS = 2000;

export interface LastingDrift {
  node: string;
  drift: Drift;
  /** Another node's rules do not differ in this way, which shows that the Services were read correctly. */
  witness?: string;
}

function appliesTo({ wanted, kind }: Drift, node: NodeView): boolean {
  return kind !== 'no rule' || (wanted.onlyOn?.has(node.name) ?? true);
}

/** The groups of nodes whose rules do not differ in that way. */
function witnessFinder(sets: readonly RuleSet[]): (drift: Drift) => NodeView[][] {
  const faults = sets.map((set) => ({ set, keys: new Set(set.drifts.map(({ key }) => key)) }));
  return ({ wanted, key }) =>
    faults.filter(({ set, keys }) => set.family === wanted.family && !keys.has(key)).map(({ set }) => set.nodes);
}

function rulesReadAt(node: NodeView, services: number): number {
  const said = node.gauges?.rulesAgeSeconds;
  const age = said === undefined ? Math.max(WAITS.rulesRead, services * WAITS.rulesReadPerService) : said * 1000;
  return (node.source?.lastSeenAt ?? 0) - age;
}

/** One look has no second reading. An endpoint that is listed but not ready may have begun to stop a moment ago. */
function inOneLook(sets: readonly RuleSet[]): LastingDrift[] {
  const witnessesOf = witnessFinder(sets);
  return sets.flatMap(({ nodes, drifts }) =>
    drifts
      .filter((drift) => drift.kind !== 'unready' && nodes.some((node) => appliesTo(drift, node)))
      .slice(0, MOST_TIMED)
      .flatMap((drift) => {
        const witness = witnessesOf(drift)[0]?.[0]?.name;
        return nodes.filter((node) => appliesTo(drift, node)).map((node) => ({ node: node.name, drift, witness }));
      }),
  );
}

/** One difference on one node. */
interface Clock {
  node: NodeView;
  drift: Drift;
  key: string;
}

/** What is being timed keeps its place, however many new differences come. */
function timedFirst<Item extends { key: string }>(items: readonly Item[], sightings: Sightings): Item[] {
  return [...items.filter(({ key }) => sightings.has(key)), ...items.filter(({ key }) => !sightings.has(key))];
}

/** For each node of the set, its differences. */
function clocksIn({ nodes, drifts }: RuleSet, sightings: Sightings): Clock[][] {
  const applying = drifts.filter((drift) => nodes.some((node) => appliesTo(drift, node)));
  if (applying.length === 0) return [];
  const chosen = timedFirst(applying, sightings).slice(0, MOST_TIMED);
  // The difference's own key only holds its place among the chosen.
  for (const { key } of chosen) sightings.since(key);
  return nodes.map((node) => {
    const own = chosen.filter((drift) => appliesTo(drift, node));
    const clocks = own.map((drift) => ({ node, drift, key: `${drift.key} on ${node.name}` }));
    return timedFirst(clocks, sightings);
  });
}

/** Every node gets one clock before any gets a second. Small sets go first, since a stuck node's rules are like no other's. */
function clocksToRun(sets: readonly RuleSet[], sightings: Sightings): Clock[] {
  const byNode = sets.toSorted((a, b) => a.nodes.length - b.nodes.length).flatMap((set) => clocksIn(set, sightings));
  const running: Clock[] = [];
  for (let turn = 0; turn < MOST_TIMED && running.length < MOST_CLOCKS; turn++) {
    const next = byNode.flatMap((clocks) => clocks[turn] ?? []);
    running.push(...timedFirst(next, sightings).slice(0, MOST_CLOCKS - running.length));
  }
  return running;
}

function overTime(view: ClusterView, sets: readonly RuleSet[], sightings: Sightings): LastingDrift[] {
  const services = view.entries('services')?.length ?? 0;
  const witnessesOf = witnessFinder(sets);
  const readAt = (node: NodeView): number => Math.min(rulesReadAt(node, services), view.state.cluster?.lastSeenAt ?? 0);
  const byDrift = groupBy(clocksToRun(sets, sightings), ({ drift }) => drift);
  return [...byDrift].flatMap(([drift, clocks]) =>
    [...groupBy(clocks, ({ key }) => sightings.since(key))].flatMap(([since, together]) => {
      const syncedBy = since + WAITS.proxySync + services * WAITS.proxySyncPerService;
      if (view.state.at < syncedBy) return [];
      const isReread = (node: NodeView): boolean => readAt(node) >= syncedBy;
      const witness = witnessesOf(drift).flatMap((alike) => alike.find(isReread) ?? [])[0]?.name;
      const from = witness ? syncedBy : Math.max(syncedBy, since + WAITS.unwitnessedDrift);
      const stuck = together.filter(({ node }) => readAt(node) >= from);
      return stuck.map(({ node }) => ({ node: node.name, drift, witness }));
    }),
  );
}

export function lastingDrifts(view: ClusterView, nodes: readonly NodeView[], sightings: Sightings): LastingDrift[] {
  const sets = ruleSetsOf(view, nodes);
  return view.state.timeless ? inOneLook(sets) : overTime(view, sets, sightings);
}
