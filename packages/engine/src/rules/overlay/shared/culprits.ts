// Which nodes a finding names when the fault is in no one node's tables.
import { distinct, groupBy } from '../../../view/index.ts';
import { endsOf, namesOf, type Pair } from './breaks.ts';

/** If the suspects exceed this share of the affected nodes, none stands out, so name them all. */
const STANDS_OUT_BELOW = 0.75;

/** Takes the nodes that touch most paths, equals together, until every path is touched. */
function greedyCover(paths: readonly Pair[]): string[] {
  const links = paths.map(({ from, to }) => [from.node.name, to.node.name].sort());
  let left = [...new Map(links.map((link) => [JSON.stringify(link), link])).values()];
  const cover = new Set<string>();
  while (left.length > 0) {
    const touching = [...groupBy(left.flat(), (name) => name)];
    const most = touching.reduce((largest, [, uses]) => Math.max(largest, uses.length), 0);
    for (const [name, uses] of touching) if (uses.length === most) cover.add(name);
    left = left.filter((link) => !link.some((name) => cover.has(name)));
  }
  return [...cover].sort();
}

/** The fewest nodes that every failing path touches, receivers first; all affected nodes where none stands out. */
export function fewestNodes(paths: readonly Pair[]): string[] {
  const affected = namesOf(endsOf(paths));
  const cover = greedyCover(paths);
  const touching = cover.length > STANDS_OUT_BELOW * affected.length ? affected : cover;
  const [receivers, senders] = [namesOf(paths.map(({ to }) => to)), namesOf(paths.map(({ from }) => from))];
  if (receivers.length <= touching.length) return receivers;
  return senders.length < touching.length ? senders : touching;
}

export interface Disagreement<Item, Value> {
  odd: Item[];
  /** What the majority has. Without one, every side is odd. */
  usual?: Value;
}

/** Items whose value is unknown take no side. */
export function oddOnesOut<Item, Value>(
  items: readonly Item[],
  read: (item: Item) => Value | undefined,
): Disagreement<Item, Value> {
  const known = items.filter((item) => read(item) !== undefined);
  if (distinct(known.map(read)).length < 2) return { odd: [] };
  const [first, second] = [...groupBy(known, read)].sort(([, a], [, b]) => b.length - a.length);
  if (!first || first[1].length === second?.[1].length) return { odd: known };
  return { odd: known.filter((item) => read(item) !== first[0]), usual: first[0] };
}
