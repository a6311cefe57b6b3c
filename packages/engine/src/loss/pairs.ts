// A probe's round trip crosses both directions, so what two nodes measure of each other is evidence about one pair.
import type { ClusterView } from '../view/index.ts';
import type { Measurement } from './measurements.ts';
import type { Count } from './tally.ts';

export interface Pair extends Count {
  ends: readonly [string, string];
  /** Empty for a pair whose probes pass, and about which neither end has anything more to say. */
  measurements: Measurement[];
}

/** A reporter would have spoken up after about this many tries of a lossy path, so its silence counts as that many. */
const SILENCE_IS_WORTH = 30;

export function pairKey(a: string, b: string): string {
  return a < b ? `${a}\0${b}` : `${b}\0${a}`;
}

/** Every pair of nodes whose pods are probed. `countOf` says how bad a measurement is. */
export function pairsOf(
  view: ClusterView,
  measurements: readonly Measurement[],
  countOf: (measurement: Measurement) => Count,
): Pair[] {
  const pairs = new Map<string, Pair>();
  for (const measurement of measurements) {
    const { kind, from, to } = measurement;
    if (kind !== 'pod' || to === undefined || to === from) continue;
    const pair: Pair = pairs.get(pairKey(from, to)) ?? { ends: [from, to], sent: 0, lost: 0, measurements: [] };
    const { sent, lost } = countOf(measurement);
    pair.sent += sent;
    pair.lost += lost;
    pair.measurements.push(measurement);
    pairs.set(pairKey(from, to), pair);
  }
  for (const node of view.nodes) {
    for (const { kind, to, result } of node.entries('probes') ?? []) {
      if (kind !== 'pod' || result !== 'ok' || to === undefined || to === node.name) continue;
      const key = pairKey(node.name, to);
      if (!pairs.has(key)) pairs.set(key, { ends: [node.name, to], sent: SILENCE_IS_WORTH, lost: 0, measurements: [] });
    }
  }
  return [...pairs.values()];
}
