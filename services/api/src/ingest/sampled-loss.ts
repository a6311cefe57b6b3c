// The first release's reporters send no `counts`. Their loss shows only in the samples of reports that are otherwise
// quiet, so the service hands those samples to the engine, and asks for an evaluation when they look bad.
import type { Gauges, NodeReport, Tally } from '@podpath/snapshot/wire';
import { LRUCache } from 'lru-cache';

/** A healthy network loses a probe or two in a minute, and that is worth no evaluation. */
const LEAST_LOST = 3;
const ALARM_GAP_MS = 5000;
const MOST_CLUSTERS = 10_000;

export function gaugesOf({ gauges, samples }: NodeReport): Gauges | undefined {
  if (!samples || samples.totals) return gauges;
  // A kind that loses every probe is broken or filtered, and the `probes` fact says so.
  const hasLoss = Object.values(samples.kinds).some(isPartlyLost);
  return hasLoss ? { ...gauges, lossySamples: samples } : gauges;
}

function isPartlyLost([sent, lost]: Tally): boolean {
  return lost > 0 && lost < sent;
}

export class LossAlarm {
  readonly #now: () => number;
  readonly #rangAt = new LRUCache<string, number>({ max: MOST_CLUSTERS });

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Whether a quiet report should start an evaluation. However many nodes lose probes, few of their reports do. */
  rings(clusterId: string, gauges: Gauges | undefined): boolean {
    const { kinds = {}, peers = {} } = gauges?.lossySamples ?? {};
    const tallies = [...Object.values(peers), kinds.dns, kinds['dns-direct'], kinds['dns-upstream']];
    const lost = tallies.reduce((sum, tally) => (tally && isPartlyLost(tally) ? sum + tally[1] : sum), 0);
    if (lost < LEAST_LOST || this.#now() - (this.#rangAt.get(clusterId) ?? 0) < ALARM_GAP_MS) return false;
    this.#rangAt.set(clusterId, this.#now());
    return true;
  }
}
