// The places at which a network can be bad, each with the pairs of nodes that would suffer from it.
import { type ClusterView, familyOf, groupBy, type NodeView, networkOf } from '../view/index.ts';
import { poolOf } from '../view/summaries.ts';
import type { Pair } from './pairs.ts';

export interface Side {
  /** Such as `node-2`, or `zone eu-1a`. */
  name: string;
  nodes: readonly string[];
}

export interface Place {
  /**
   * `link`: between two nodes. `node`: one node and all its peers. `between`: from one group to another.
   * `border`: a group and all nodes outside it. `group`: the same, and within the group too.
   */
  kind: 'link' | 'node' | 'between' | 'border' | 'group' | 'everywhere';
  side: Side;
  /** The other side of a `link` or a `between`. */
  far?: Side;
  pairs: readonly Pair[];
}

function subnetOf(node: NodeView): string | undefined {
  const own = node.kube?.internalIps[0];
  const held = node.entries('addresses')?.find(({ address }) => address === own);
  const isSingle = held?.prefixLength === (familyOf(own ?? '') === 4 ? 32 : 128);
  return held && !isSingle ? networkOf(`${held.address}/${held.prefixLength}`) : undefined;
}

const GROUPINGS: Record<string, (node: NodeView) => string | undefined> = {
  zone: (node) => node.zone,
  pool: (node) => poolOf(node.kube?.labels),
  subnet: subnetOf,
};

const alone = (name: string): Side => ({ name, nodes: [name] });

function pairsBySide<Key>(pairs: readonly Pair[], sideOf: (node: string) => Key | undefined): Map<Key, Pair[]> {
  const bySide = new Map<Key, Pair[]>();
  for (const pair of pairs) {
    for (const side of new Set(pair.ends.map(sideOf))) {
      if (side === undefined) continue;
      if (!bySide.get(side)?.push(pair)) bySide.set(side, [pair]);
    }
  }
  return bySide;
}

function placesOfGroups(view: ClusterView, pairs: readonly Pair[], grouping: string): Place[] {
  const sides = new Map<string, Side>();
  for (const [value, members] of groupBy(view.nodes, (node) => GROUPINGS[grouping]?.(node))) {
    if (value === undefined || members.length === view.nodes.length) continue;
    const side = { name: `${grouping} ${value}`, nodes: members.map(({ name }) => name) };
    for (const name of side.nodes) sides.set(name, side);
  }
  return [...pairsBySide(pairs, (node) => sides.get(node))].flatMap(([side, own]): Place[] => {
    const crossing = own.filter(({ ends: [a, b] }) => sides.get(a) !== sides.get(b));
    const between = [...pairsBySide(crossing, (node) => sides.get(node))]
      .filter(([far]) => side.name < far.name)
      .map(([far, shared]): Place => ({ kind: 'between', side, far, pairs: shared }));
    return [...between, { kind: 'border', side, pairs: crossing }, { kind: 'group', side, pairs: own }];
  });
}

const NARROWEST_FIRST: readonly Place['kind'][] = ['link', 'node', 'between', 'border', 'everywhere', 'group'];

/** Where two places cover the same pairs, the earlier one is the better name for them. */
export function placesIn(view: ClusterView, pairs: readonly Pair[]): Place[] {
  const links = pairs
    .filter(({ lost }) => lost > 0)
    .map((pair): Place => ({ kind: 'link', side: alone(pair.ends[0]), far: alone(pair.ends[1]), pairs: [pair] }));
  const nodes = [...pairsBySide(pairs, (node) => node)].map(
    ([node, own]): Place => ({ kind: 'node', side: alone(node), pairs: own }),
  );
  const groups = Object.keys(GROUPINGS).flatMap((grouping) => placesOfGroups(view, pairs, grouping));
  const everyone = { name: 'the cluster', nodes: nodes.map(({ side }) => side.name) };
  const places: Place[] = [...links, ...nodes, ...groups, { kind: 'everywhere', side: everyone, pairs }];
  return places.sort((a, b) => NARROWEST_FIRST.indexOf(a.kind) - NARROWEST_FIRST.indexOf(b.kind));
}
