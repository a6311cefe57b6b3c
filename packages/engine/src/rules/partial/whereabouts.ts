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

/**
 * One cause on many nodes is one finding, so all bad nodes go together, and so do all bad links. So does a place whose
 * nodes a wider one blames already: while a zone's nodes report in turn, its loss is found in pieces.
 */
export function byFinding<Item extends { place: Trouble; nodes: readonly string[] }>(items: readonly Item[]): Item[][] {
  const alike = groupBy(items, ({ place }) => (place.kind === 'node' || place.kind === 'link' ? place.kind : place));
  const widestFirst = [...alike.values()]
    .map((together) => ({ together: [...together], blamed: new Set(together.flatMap(({ nodes }) => nodes)) }))
    .sort((a, b) => b.blamed.size - a.blamed.size);
  const findings: typeof widestFirst = [];
  for (const one of widestFirst) {
    const wider = findings.find(
      ({ together, blamed }) =>
        together[0]?.place.kind !== 'everywhere' && [...one.blamed].every((node) => blamed.has(node)),
    );
    if (wider) wider.together.push(...one.together);
    else findings.push(one);
  }
  return findings.map(({ together }) => together);
}

function acrossText({ side, far, direction }: Located): string {
  if (direction === 'in') return `from ${far?.name} to ${side.name}`;
  return direction === 'out' ? `from ${side.name} to ${far?.name}` : `between ${side.name} and ${far?.name}`;
}

/** Completes "packets …": `to node-2`, `between zone a and zone b`. The places are those of one finding. */
export function placeText(all: Some<Located>): string {
  const [{ kind }] = all;
  const places = all.filter((place) => place.kind === kind);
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
