// How much is lost at a place, in which direction, and in which layer.
import type { LossLimits } from '@podpath/snapshot/wire';
import { type ClusterView, groupBy, memoize } from '../view/index.ts';
import { locate, type Trouble } from './locate.ts';
import { isSlow, type Measurement, measurementsIn } from './measurements.ts';
import { pairKey, pairsOf } from './pairs.ts';
import { placesIn } from './places.ts';
import { boundsOf, type Count, isLossy, isStillLossy, shareOf, total } from './tally.ts';

export const DEFAULT_LOSS_LIMITS: LossLimits = { warningPercent: 2, criticalPercent: 20 };

/** One direction stands out if it loses this many times as much as the other. */
const ONE_SIDED = 4;
/** A slow path is located as a lossy one is, by counting it as this many tries that were all lost. */
const TRIES_OF_A_SLOW_PATH = 20;

export interface Loss extends Trouble {
  /** Seen from `side`. Undefined where no peer counted what reached it. */
  direction?: 'in' | 'out' | 'both';
  /** The packets of that direction, or else whole round trips. */
  packets: Count;
  /** What the hosts lose between the same nodes, where they measured it. */
  hosts?: Count;
  layer?: 'underlay' | 'overlay';
}

export function lossLimitsOf({ state }: ClusterView): LossLimits {
  const { warningPercent, criticalPercent } = { ...DEFAULT_LOSS_LIMITS, ...state.lossLimits };
  // A cluster that only raises the warning's limit above 20% does not want a critical alert below it.
  return { warningPercent, criticalPercent: Math.max(warningPercent, criticalPercent) };
}

export function measurementsAt({ pairs }: Trouble): Measurement[] {
  return pairs.flatMap(({ measurements }) => measurements);
}

function directionOf(trouble: Trouble): Pick<Loss, 'direction' | 'packets'> {
  const inside = new Set(trouble.side.nodes);
  const legs = measurementsAt(trouble).flatMap(({ from, to = '', sent, lost, lostOutbound }) => {
    if (lostOutbound === undefined) return [];
    const there = Math.min(lostOutbound, lost);
    return [
      { sender: from, receiver: to, sent, lost: there },
      { sender: to, receiver: from, sent: sent - there, lost: lost - there },
    ];
  });
  if (total(legs).lost === 0) return { packets: total(measurementsAt(trouble)) };
  const inbound = total(legs.filter(({ receiver }) => inside.has(receiver)));
  const outbound = total(legs.filter(({ sender }) => inside.has(sender)));
  if (shareOf(inbound) > shareOf(outbound) * ONE_SIDED) return { direction: 'in', packets: inbound };
  if (shareOf(outbound) > shareOf(inbound) * ONE_SIDED) return { direction: 'out', packets: outbound };
  return { direction: 'both', packets: total(legs) };
}

const hostPathsIn = memoize((view: ClusterView) =>
  groupBy(
    measurementsIn(view).filter(({ kind }) => kind === 'host'),
    ({ from, to = '' }) => pairKey(from, to),
  ),
);

/** What the hosts measured between the nodes of a place. */
export function hostMeasurementsAt(view: ClusterView, { pairs }: Trouble): Measurement[] {
  return pairs.flatMap(({ ends }) => hostPathsIn(view).get(pairKey(...ends)) ?? []);
}

function layerOf(view: ClusterView, trouble: Trouble): Pick<Loss, 'hosts' | 'layer'> {
  const hosts = total(hostMeasurementsAt(view, trouble));
  const half = shareOf(total(measurementsAt(trouble))) / 2;
  if (hosts.sent === 0) return {};
  if (isStillLossy(hosts) && shareOf(hosts) >= half) return { hosts, layer: 'underlay' };
  return boundsOf(hosts)[1] < half ? { hosts, layer: 'overlay' } : { hosts };
}

/** `known` are the nodes that an open incident blames. It takes less to keep a place than to name it. */
export function lossesIn(view: ClusterView, known: ReadonlySet<string> = new Set()): Loss[] {
  const measurements = measurementsIn(view);
  if (!measurements.some(({ kind, lost }) => kind === 'pod' && lost > 0)) return [];
  const pairs = pairsOf(view, measurements, (measurement) => measurement);
  const isBad = ({ count, side, far }: Trouble): boolean =>
    isLossy(count) ||
    (isStillLossy(count) && [side, far].some((one) => one?.nodes.every((node) => known.has(node)) ?? false));
  return locate(placesIn(view, pairs), isBad).map((trouble) => ({
    ...trouble,
    ...directionOf(trouble),
    ...layerOf(view, trouble),
  }));
}

export function slowPlacesIn(view: ClusterView): Trouble[] {
  const timed = measurementsIn(view).filter(({ rttMicros }) => rttMicros !== undefined);
  if (!timed.some((measurement) => measurement.kind === 'pod' && isSlow(measurement))) return [];
  const pairs = pairsOf(view, timed, (measurement) => ({
    sent: TRIES_OF_A_SLOW_PATH,
    lost: isSlow(measurement) ? TRIES_OF_A_SLOW_PATH : 0,
  }));
  return locate(placesIn(view, pairs), ({ count }) => isLossy(count));
}
