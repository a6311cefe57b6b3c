import { hostMeasurementsAt, isSlow, measurementsAt, slowPlacesIn, type Trouble } from '../../loss/index.ts';
import { type ClusterView, counted, distinct, listOf } from '../../view/index.ts';
import type { Description, Rule, Some, Statement } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { betweenPods, explain, grownAt } from './counters.ts';
import { milliseconds, timesOf } from './figures.ts';
import { keepPodsOff, measureTheWay, readCounters } from './look-closer.ts';
import { byFinding, nodesAround, nodesAt, nodesNamedBy, placeText } from './whereabouts.ts';

const ID = 'high-latency';

/** Hosts are probed less often, so one that has no usual time yet is judged by the pods' delay. */
function layerText(view: ClusterView, places: readonly Trouble[], addedMicros: number): Statement[] {
  const hosts = places.flatMap((place) => hostMeasurementsAt(view, place)).filter((one) => one.rttMicros !== undefined);
  if (hosts.length === 0) return [];
  const { now } = timesOf(hosts);
  const start = `Between the hosts themselves a round trip takes ${milliseconds(now)}`;
  if (now < addedMicros / 2) return [{ text: `${start}, so the delay is in the pod network.` }];
  return [{ text: hosts.some(isSlow) ? `${start}, so the delay is beneath the pod network.` : `${start}.` }];
}

function describe(view: ClusterView, places: Some<Trouble>, nodes: string[]): Description {
  const slow = places.flatMap(measurementsAt).filter(isSlow);
  const { now, usual } = timesOf(slow);
  const around = nodesAround(places);
  // A cloud queues what is over an allowance before it drops it. Other counters count drops, which delay nothing.
  const grown = betweenPods(grownAt(view, nodes, () => 0)).filter(({ name }) => name.endsWith('_allowance_exceeded'));
  const { why, evidence, fix } = explain(view, grown);
  return {
    severity: 'warning',
    toConfirm: 'The delay is measured, and its reason is not. Find the hop or the queue that adds it.',
    nodes,
    summary: `Round trips ${placeText(places)} take ${milliseconds(now)}, where ${milliseconds(usual)} is usual${why}.`,
    harm: `Calls between pods are slower on ${counted(around.length, 'node')} (${listOf(around)}).`,
    sufferers: around,
    evidence: [
      { text: `Slower than their own past: ${listOf(slow.map(({ from, to }) => `${from} → ${to}`))}.` },
      ...layerText(view, places, now - usual),
      ...evidence,
    ],
    fix: [
      ...measureTheWay(view, places[0]),
      ...(fix.length > 0 ? fix : readCounters(view, nodes)),
      ...keepPodsOff(view, places, nodes),
    ],
    isMeasured: true,
    needsRepair: true,
  };
}

export const highLatency: Rule = {
  id: ID,
  title: 'Paths between pods have become slow',
  group: 'partial',
  firesWhen:
    'Round trips at a node, a link, a zone, a pool or a subnet lastingly take both twice their usual time and 20 ms more.',
  lookAlikes: [
    'A far site that has always been slow.',
    'Some late answers among quick ones.',
    'A node that is short of CPU: that is node-starved.',
  ],
  remedy: 'Measure each hop, and look for a full queue or a changed route.',
  needs: { node: ['counts'] },
  uses: { node: ['counters'] },
  causedByUpgradeOf: ['kubelet', 'kernel', 'os', 'runtime', 'cni', 'kube-proxy'],
  check({ view, open }) {
    const known = nodesNamedBy(open, ID);
    const clues = slowPlacesIn(view).map((place) => ({
      place,
      nodes: nodesAt(place, known),
      explains: [],
      effect: 'shown' as const,
    }));
    return byFinding(clues).flatMap((together) =>
      caseOf(together, (found) => {
        const places = found.map(({ place }) => place) as Some<Trouble>;
        return describe(view, places, distinct(found.flatMap(({ nodes }) => nodes)));
      }),
    );
  },
};
