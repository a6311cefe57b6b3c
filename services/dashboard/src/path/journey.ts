// A trace's hops, arranged for drawing, with the place where the packet is lost.
import type { Hop } from '@podpath/api/types';

/** Hops of one stage that follow each other, such as a firewall's several chains. */
export interface Stop {
  /** The index of its first hop. */
  id: number;
  stage: Hop['stage'];
  hops: Hop[];
  mark: 'passed' | 'unknown' | 'break' | 'unreached';
}

/** The stops on one node, or between two. */
export interface Leg {
  id: number;
  direction: Hop['direction'];
  node: string | undefined;
  stops: Stop[];
}

export interface Break {
  index: number;
  /** table: an entry drops it. fabric: none does, yet its probe fails. */
  where: 'table' | 'fabric';
}

/** `suspects` is given if this very packet's probe fails: the nodes that are thought to be at fault. */
export function findBreak(hops: Hop[], suspects?: string[]): Break | undefined {
  const dropped = hops.findIndex(({ verdict }) => verdict === 'dropped');
  if (dropped >= 0) return { index: dropped, where: 'table' };
  if (!suspects) return undefined;
  const crossings = hops.flatMap(({ stage }, index) => (stage === 'fabric' ? [index] : []));
  const index = crossings.find((at) => suspects.includes(hops[at + 1]?.node ?? '')) ?? crossings[0];
  return index === undefined ? undefined : { index, where: 'fabric' };
}

function markOf({ verdict }: Hop, index: number, breakAt: number): Stop['mark'] {
  if (index >= breakAt) return index === breakAt ? 'break' : 'unreached';
  return verdict === 'unknown' ? 'unknown' : 'passed';
}

/** Leaves out the reply to a request that never arrives. */
export function legsOf(hops: Hop[], found: Break | undefined): Leg[] {
  const breakAt = found?.index ?? Number.POSITIVE_INFINITY;
  const legs: Leg[] = [];
  for (const [id, hop] of hops.entries()) {
    const { direction, node, stage } = hop;
    if (direction === 'reply' && hops[breakAt]?.direction === 'request') break;
    let leg = legs.at(-1);
    if (!leg || leg.direction !== direction || leg.node !== node) {
      leg = { id, direction, node, stops: [] };
      legs.push(leg);
    }
    const mark = markOf(hop, id, breakAt);
    const stop = leg.stops.at(-1);
    if (stop?.stage === stage && stop.mark === mark) stop.hops.push(hop);
    else leg.stops.push({ id, stage, hops: [hop], mark });
  }
  return legs;
}
