// Which targets a round tries. A quiet node pays for `pod` to every peer, and for a handful of other probes.
import type { ProbeKind } from '@podpath/snapshot/wire';
import { SECOND } from '../support/time.ts';
import type { Results } from './results.ts';
import type { PlannedTarget } from './targets.ts';

/** Rounds are spaced so that `pod` probes cost the same however many peers there are. */
const MS_PER_POD_PROBE = 360;
const SHORTEST_ROUND_MS = 2 * SECOND;
/** In a cluster this large, a node's peers are likely to notice its fault before it does, and wake it. */
const LONGEST_ROUND_MS = 6 * SECOND;

/** How often a kind tries its next target, and the longest that it may take to get through all of them. */
const TURNS: Record<ProbeKind, { everySeconds: number; allWithinSeconds?: number }> = {
  pod: { everySeconds: 0, allWithinSeconds: 0 },
  // Nothing else notices an MTU black hole.
  'pod-large': { everySeconds: 0, allWithinSeconds: 12 },
  'pod-udp': { everySeconds: 6 },
  // It starts a process, which costs as much as a whole round.
  'pod-icmp': { everySeconds: 60 },
  'host-pod': { everySeconds: 6 },
  'host-service': { everySeconds: 12, allWithinSeconds: 12 },
  service: { everySeconds: 0, allWithinSeconds: 0 },
  nodeport: { everySeconds: 12 },
  'load-balancer': { everySeconds: 12 },
  dns: { everySeconds: 0 },
  'dns-direct': { everySeconds: 6 },
  'dns-upstream': { everySeconds: 12 },
  egress: { everySeconds: 10 },
  host: { everySeconds: 12 },
  tunnel: { everySeconds: Infinity },
};

/** A troubled peer gets every kind this often, which keeps its `heard` fact alive. */
const TROUBLED_EVERY_SECONDS = 9;

/** A first try may come before the peer is ready. Left to its turn, that failure could outlast the peer's grace. */
const TRIES_BEFORE_TAKING_TURNS = 15;

export function roundMs(targets: readonly PlannedTarget[]): number {
  const podProbes = targets.filter(({ target }) => target.kind === 'pod').length;
  return Math.min(Math.max(podProbes * MS_PER_POD_PROBE, SHORTEST_ROUND_MS), LONGEST_ROUND_MS);
}

function roundsIn(seconds: number, roundLengthMs: number): number {
  return Math.max(1, Math.floor((seconds * SECOND) / roundLengthMs));
}

function inTurn(targets: readonly PlannedTarget[], round: number, roundLengthMs: number): PlannedTarget[] {
  return Object.entries(TURNS).flatMap(([kind, { everySeconds, allWithinSeconds = Infinity }]) => {
    const everyRounds = roundsIn(everySeconds, roundLengthMs);
    if (round % everyRounds !== 0) return [];
    const ofKind = targets.filter(({ target }) => target.kind === kind);
    const count = Math.max(1, Math.ceil((ofKind.length * everyRounds) / roundsIn(allWithinSeconds, roundLengthMs)));
    const first = ((round / everyRounds) * count) % ofKind.length;
    return [...ofKind, ...ofKind].slice(first, first + count);
  });
}

export function dueTargets(results: Results, round: number): PlannedTarget[] {
  const roundLengthMs = roundMs(results.targets);
  const turn = new Set(inTurn(results.targets, round, roundLengthMs));
  const isTroubledTurn = round % roundsIn(TROUBLED_EVERY_SECONDS, roundLengthMs) === 0;
  const troubled = results.troubledPeers();
  return results.targets.filter((planned) => {
    const { kind } = planned.target;
    const trouble = planned.peer && troubled.get(planned.peer.node);
    if (kind === 'tunnel') return trouble?.podFails;
    if (turn.has(planned)) return true;
    if (results.passes(planned) === undefined) return !planned.peer?.rotating;
    if (kind === 'pod-icmp') return false;
    const failures = planned.peer?.rotating ? 0 : results.failuresInARow(planned);
    if (failures > 0 && failures < TRIES_BEFORE_TAKING_TURNS) return true;
    return results.isFault(planned) || (trouble !== undefined && isTroubledTurn);
  });
}
