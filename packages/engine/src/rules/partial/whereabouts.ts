// From a place of loss or delay to the nodes at fault, and to words.
import type { Finding } from '../../finding.ts';
import type { Loss, Trouble } from '../../loss/index.ts';
import { distinct, groupBy, listOf } from '../../view/index.ts';
import type { Some } from '../rule.ts';

type Located = Trouble & Pick<Loss, 'direction'>;

export function nodesNamedBy(open: readonly Finding[], rule: string): Set<string> {
  return new Set(open.flatMap((finding) => (finding.rule === rule ? finding.nodes : [])));
}

/**
 * The fewest nodes that every bad path touches, receivers first. `known` are the nodes that an open incident blames:
 * when a node recovers, one peer is the last to say so, and that does not make their link a new place.
 */
export function nodesAt({ side, far, direction }: Located, known: ReadonlySet<string>): readonly string[] {
  if (!far) return side.nodes;
  const blamed = [side, far].filter(({ nodes }) => nodes.every((node) => known.has(node)));
  if (blamed.length > 0) return blamed.flatMap(({ nodes }) => nodes);
  if (direction === 'in') return side.nodes;
  if (direction === 'out') return far.nodes;
  if (side.nodes.length === far.nodes.length) return [...side.nodes, ...far.nodes];
  return side.nodes.length < far.nodes.length ? side.nodes : far.nodes;
}

/** One cause on many nodes is one finding, so all bad nodes go together, and so do all bad links. */
export function byFinding<Item extends { place: Trouble }>(items: readonly Item[]): Item[][] {
  return [
    ...groupBy(items, ({ place }) => (place.kind === 'node' || place.kind === 'link' ? place.kind : place)).values(),
  ];
}

function acrossText({ side, far, direction }: Located): string {
  if (direction === 'in') return `from ${far?.name} to ${side.name}`;
  return direction === 'out' ? `from ${side.name} to ${far?.name}` : `between ${side.name} and ${far?.name}`;
}

/** Completes "packets …": `to node-2`, `between zone a and zone b`. The places are those of one finding. */
export function placeText(places: Some<Located>): string {
  const [{ kind }] = places;
  if (kind === 'everywhere') return 'between all nodes';
  if (kind === 'link' || kind === 'between') return listOf(places.map(acrossText));
  const names = listOf(places.map(({ side }) => side.name));
  const [direction, ...others] = distinct(places.map((place) => place.direction ?? 'both'));
  const [into, outOf] = kind === 'border' ? ['into', 'out of'] : ['to', 'from'];
  if (others.length > 0 || direction === 'both') return `${into} and ${outOf} ${names}`;
  return `${direction === 'in' ? into : outOf} ${names}`;
}

/** The nodes whose traffic crosses these places. */
export function nodesAround(places: readonly Trouble[]): string[] {
  return distinct(places.flatMap(({ pairs }) => pairs.flatMap(({ ends }) => ends))).sort();
}
