import {
  isStillLossy,
  type Loss,
  lossesIn,
  measurementsAt,
  measurementsIn,
  pairKey,
  shareOf,
  total,
} from '../../loss/index.ts';
import { type ClusterView, counted, distinct, listOf, meaningOf, type Probe } from '../../view/index.ts';
import type { Case, Clue, Description, Rule, RuleContext, Some, Statement } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { betweenPods, explain, type Grown, grownAt } from './counters.ts';
import { openAt, outOf, percent, severityOf } from './figures.ts';
import { keepPodsOff, measureTheWay, readCounters } from './look-closer.ts';
import { lossOnTheWayOut } from './loss-on-the-way-out.ts';
import { byFinding, nodesAround, nodesAt, nodesNamedBy, placeText } from './whereabouts.ts';

const ID = 'packet-loss';
/** From this share of lost round trips, a probe that fails on the same pair may have been unlucky, and shows nothing. */
const SPOILS_PROBES = 0.1;
const MOST_PLACES_CITED = 8;

interface Lossy extends Clue {
  place: Loss;
  nodes: readonly string[];
  severity?: 'critical' | 'warning';
}

function spoiledProbes({ pairs }: Loss, failing: readonly Probe[]): Probe[] {
  if (failing.length === 0) return [];
  const spoiled = new Set(pairs.filter((pair) => shareOf(pair) >= SPOILS_PROBES).map(({ ends }) => pairKey(...ends)));
  return failing.filter(({ from, to }) => to !== undefined && spoiled.has(pairKey(from, to)));
}

function countText(place: Loss): string {
  const what = place.direction ? 'packets' : 'probes';
  const measured = place.pairs.filter(({ measurements }) => measurements.length > 0);
  return `Lost ${placeText([place])}: ${outOf(place.packets)} of the ${what} between pods, on ${counted(measured.length, 'path')}.`;
}

function layerText(places: readonly Loss[]): Statement[] {
  const [layer, ...others] = distinct(places.map((place) => place.layer ?? 'unknown'));
  const hosts = outOf(total(places.flatMap((place) => place.hosts ?? [])));
  if (others.length > 0 || layer === 'unknown') return [];
  const text =
    layer === 'underlay'
      ? `The hosts themselves lose ${hosts} round trips there, so the loss is beneath the pod network.`
      : `The hosts themselves lose ${hosts} round trips there, so the loss is in the pod network: its tunnel, its firewall rules or its devices.`;
  return [{ text }];
}

/** What else is lossy, as DNS is when its pods are behind the place. */
function wakeOf(view: ClusterView, around: readonly string[]): string[] {
  const senders = new Set(around);
  const others = measurementsIn(view).filter(
    (one) => meaningOf(one).target !== 'pod' && senders.has(one.from) && isStillLossy(one),
  );
  return distinct(others.map((one) => meaningOf(one).traffic));
}

function describe(view: ClusterView, found: Some<Lossy>): Description {
  const places = found.map(({ place }) => place) as Some<Loss>;
  const nodes = distinct(found.flatMap((clue) => clue.nodes));
  const packets = total(places.map((place) => place.packets));
  const lostAt = new Map<string, number>();
  for (const { ends, lost } of places.flatMap(({ pairs }) => pairs)) {
    for (const node of ends) lostAt.set(node, (lostAt.get(node) ?? 0) + lost);
  }
  const [layer = ''] = places.every((place) => place.layer === places[0].layer) ? [places[0].layer] : [];
  // What a network card drops, it drops for the hosts too.
  const isOfCard = ({ node, device }: Grown): boolean =>
    device !== undefined && view.node(node)?.link(device)?.kind === undefined;
  const grown = betweenPods(grownAt(view, nodes, (node) => lostAt.get(node) ?? 0));
  const { why, isSure, evidence, fix } = explain(
    view,
    layer === 'overlay' ? grown.filter((one) => !isOfCard(one)) : grown,
  );
  const what = places.every(({ direction }) => direction) ? 'packets' : 'probes';
  const around = nodesAround(places);
  const traffic = listOf(['pod-to-pod traffic', ...wakeOf(view, around)], 6);
  return {
    severity: found.some(({ severity }) => severity === 'critical') ? 'critical' : 'warning',
    seenIn: { node: ['counters'] },
    toConfirm: !isSure && 'The loss is measured, and its reason is not. Find the hop or the counter that drops them.',
    nodes,
    summary: `${percent(packets)} of the ${what} ${placeText(places)} are lost${layer && !why ? ` in the ${layer}` : ''}${why}.`,
    harm: `Connections are slow or time out now and then on ${counted(around.length, 'node')} (${listOf(around)}): ${traffic}.`,
    sufferers: around,
    evidence: [
      ...places.slice(0, MOST_PLACES_CITED).map((place) => ({ text: countText(place) })),
      ...layerText(places),
      ...evidence,
    ],
    fix: [
      ...(isSure || layer === 'overlay' ? [] : measureTheWay(view, places[0])),
      ...(fix.length > 0 ? fix : readCounters(view, nodes)),
      ...keepPodsOff(view, places, nodes),
    ],
    isMeasured: true,
    // Samples cover the last minute and a half, so a short outage looks like loss for that long.
    needsRepair: places.some((place) => measurementsAt(place).some(({ isSampled, lost }) => !isSampled && lost > 0)),
  };
}

function check({ view, unclaimed, open }: RuleContext): Case[] {
  const known = nodesNamedBy(open, ID);
  const losses = lossesIn(view, known);
  const clues = losses.map((place): Lossy => {
    const nodes = nodesAt(place, known);
    const severity = severityOf(view, place.packets, openAt(open, ID, nodes), measurementsAt(place));
    const explains = severity ? spoiledProbes(place, unclaimed) : [];
    return { place, nodes, severity, explains, effect: severity ? 'shown' : 'none' };
  });
  return [
    ...byFinding(clues).flatMap((together) => caseOf(together, (found) => describe(view, found))),
    ...lossOnTheWayOut(view, open, ID, new Set(clues.flatMap(({ severity, nodes }) => (severity ? nodes : [])))),
  ];
}

export const packetLoss: Rule = {
  id: ID,
  title: 'Part of the packets are lost',
  group: 'partial',
  firesWhen:
    "A node, one direction of it, a link, a zone, a pool or a subnet lastingly loses packets between pods; or, with those paths sound, connections to the outside are lost. It is a warning from 2% and critical from 20%, unless the cluster's `lossLimits` say otherwise.",
  lookAlikes: [
    'A lone lost packet, or the 0.2% that a sound network may lose.',
    'The probes that were lost while a node rebooted or a path was broken.',
    'A node that is short of CPU: that is node-starved.',
  ],
  remedy:
    'Mend what the counter that grew points at. Without one, measure each hop, and keep pods off the node meanwhile.',
  needs: {},
  uses: { node: ['counts', 'counters'] },
  causedByUpgradeOf: ['kubelet', 'kernel', 'os', 'runtime', 'cni', 'kube-proxy'],
  check,
};
