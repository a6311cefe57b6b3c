// A trace's hops, arranged for drawing, with the place where the packet is lost.
import type { Hop, Trace } from '@podpath/api/types';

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
  /** table: an entry drops it. fabric: none does, yet its probe fails. onwards: it can be followed no further. */
  where: 'table' | 'fabric' | 'onwards';
}

/** What is known of a probe that fails. */
export interface Failure {
  /** The nodes that are thought to be at fault. */
  suspects: string[];
  /** Whether the trace is of the probe's own packet, and not of a stand-in, which may take another way. */
  isExact: boolean;
}

export function findBreak({ hops, completed }: Trace, failure?: Failure): Break | undefined {
  const dropped = hops.findIndex(({ verdict }) => verdict === 'dropped');
  if (dropped >= 0) return { index: dropped, where: 'table' };
  if (!failure) return undefined;
  const crossings = hops.flatMap(({ stage }, index) => (failure.isExact && stage === 'fabric' ? [index] : []));
  const index = crossings.find((at) => failure.suspects.includes(hops[at + 1]?.node ?? '')) ?? crossings[0];
  if (index !== undefined) return { index, where: 'fabric' };
  return completed ? undefined : { index: hops.length - 1, where: 'onwards' };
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
