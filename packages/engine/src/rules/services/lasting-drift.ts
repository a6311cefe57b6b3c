// Tells a kube-proxy that has stopped writing from ordinary lag. Rules and Services are read at different moments, and
// either may be the newer. So a difference counts only if it is still there when both have been read again, well after
// it was first seen. Each difference has its own clock: churn in other Services neither starts nor restarts it.
import { type ClusterView, type NodeView, WAITS } from '../../view/index.ts';
import type { Sightings } from '../sightings.ts';
import { type Drift, type RuleSet, ruleSetsOf } from './service-drift.ts';

/** For each rule set. It bounds what is carried from one evaluation to the next. */
const MOST_TIMED = 50;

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

function overTime(view: ClusterView, sets: readonly RuleSet[], sightings: Sightings): LastingDrift[] {
  const services = view.entries('services')?.length ?? 0;
  const witnessesOf = witnessFinder(sets);
  const readAt = (node: NodeView): number => Math.min(rulesReadAt(node, services), view.state.cluster?.lastSeenAt ?? 0);
  return sets.flatMap(({ nodes, drifts }) =>
    drifts
      .filter((drift) => nodes.some((node) => appliesTo(drift, node)))
      // A difference that is being timed keeps its place, however many new ones come.
      .sort((a, b) => Number(sightings.has(b.key)) - Number(sightings.has(a.key)))
      .slice(0, MOST_TIMED)
      .flatMap((drift) => {
        const since = sightings.since(drift.key);
        const syncedBy = since + WAITS.proxySync + services * WAITS.proxySyncPerService;
        if (view.state.at < syncedBy) return [];
        const isReread = (node: NodeView): boolean => readAt(node) >= syncedBy;
        const witness = witnessesOf(drift).flatMap((alike) => alike.find(isReread) ?? [])[0]?.name;
        const from = witness ? syncedBy : Math.max(syncedBy, since + WAITS.unwitnessedDrift);
        const stuck = nodes.filter((node) => appliesTo(drift, node) && readAt(node) >= from);
        return stuck.map((node) => ({ node: node.name, drift, witness }));
      }),
  );
}

export function lastingDrifts(view: ClusterView, nodes: readonly NodeView[], sightings: Sightings): LastingDrift[] {
  const sets = ruleSetsOf(view, nodes);
  return view.state.timeless ? inOneLook(sets) : overTime(view, sets, sightings);
}
