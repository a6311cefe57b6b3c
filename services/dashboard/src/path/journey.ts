// A trace's hops, arranged for drawing.
import type { Break, Hop, Path } from '@podpath/api/types';

/** Hops of one stage that follow each other, such as a firewall's several chains. */
export interface Stop {
  /** The index of its first hop. */
  id: number;
  /** `fault` stands for a node's fault that is at none of the steps. It has no hops. */
  stage: Hop['stage'] | 'fault';
  hops: Hop[];
  mark: 'passed' | 'unknown' | 'break' | 'suffers' | 'unreached';
}

/** The stops on one node, or between two. */
export interface Leg {
  id: number;
  direction: Hop['direction'];
  node: string | undefined;
  stops: Stop[];
}

/** Some packets get past the place where a lossy or slow path suffers. None gets past a break. */
export type Harm = 'break' | 'suffers';

function markOf({ verdict }: Hop, index: number, breakAt: number, harm: Harm): Stop['mark'] {
  if (index === breakAt) return harm;
  if (index > breakAt && harm === 'break') return 'unreached';
  return verdict === 'passed' ? 'passed' : 'unknown';
}

/** The id of the stop that breaks. A node's own fault comes between its last hop and the next. */
function placeOf(found: Break | null): number | undefined {
  if (!found || found.hop === null) return undefined;
  return found.where === 'node' ? found.hop + 0.5 : found.hop;
}

/** Leaves out the reply to a request that never arrives. */
export function legsOf(hops: Hop[], found: Break | null, harm: Harm = 'break'): Leg[] {
  const last = found?.hop ?? Number.POSITIVE_INFINITY;
  const breakAt = placeOf(found) ?? last;
  const legs: Leg[] = [];
  for (const [id, hop] of hops.entries()) {
    const { direction, node, stage } = hop;
    if (harm === 'break' && direction === 'reply' && hops[last]?.direction === 'request') break;
    let leg = legs.at(-1);
    if (!leg || leg.direction !== direction || leg.node !== node) {
      leg = { id, direction, node, stops: [] };
      legs.push(leg);
    }
    const mark = markOf(hop, id, breakAt, harm);
    const stop = leg.stops.at(-1);
    if (stop?.stage === stage && stop.mark === mark) stop.hops.push(hop);
    else leg.stops.push({ id, stage, hops: [hop], mark });
    if (id === last && id < breakAt) leg.stops.push({ id: breakAt, stage: 'fault', hops: [], mark: harm });
  }
  return legs;
}

/** Only the two ends and the network, for a packet that cannot be walked as far as its break. */
export function outlineOf({ from, to }: Path, { where, direction, node }: Break, harm: Harm = 'break'): Leg[] {
  const ends = to === from ? [from] : [from, undefined, ...(to === undefined ? [] : [to])];
  const places = direction === 'reply' ? ends.toReversed() : ends;
  return places.map((place, id) => {
    const isBreak = where === 'network' ? place === undefined : place === node;
    const onNode = isBreak ? 'fault' : 'pod';
    const stop: Stop = {
      id,
      stage: place === undefined ? 'fabric' : onNode,
      hops: [],
      mark: isBreak ? harm : 'unknown',
    };
    return { id, direction, node: place, stops: [stop] };
  });
}
