// Which targets a round tries. A quiet node pays for `pod` to every peer, and for a handful of other probes.
import type { ProbeKind } from '@podpath/snapshot/wire';
import type { Results } from './results.ts';
import type { PlannedTarget } from './targets.ts';

export const ROUND_MS = 3000;

/** Every so many rounds, a kind tries so many of its targets, in turn. */
const TURNS: Record<ProbeKind, { everyRounds: number; targets: number }> = {
  pod: { everyRounds: 1, targets: Infinity },
  // Nothing else notices an MTU black hole, so all 16 peers get one within four rounds.
  'pod-large': { everyRounds: 1, targets: 4 },
  'pod-udp': { everyRounds: 1, targets: 1 },
  // It starts a process, which costs as much as a whole round.
  'pod-icmp': { everyRounds: 20, targets: 1 },
  'host-pod': { everyRounds: 2, targets: 1 },
  'host-service': { everyRounds: 3, targets: 2 },
  service: { everyRounds: 1, targets: 2 },
  nodeport: { everyRounds: 3, targets: 1 },
  'load-balancer': { everyRounds: 4, targets: 1 },
  dns: { everyRounds: 1, targets: 1 },
  'dns-direct': { everyRounds: 2, targets: 1 },
  'dns-upstream': { everyRounds: 4, targets: 1 },
  egress: { everyRounds: 4, targets: 1 },
  host: { everyRounds: 3, targets: 1 },
  tunnel: { everyRounds: 1, targets: 0 },
};

/** A troubled peer gets every kind this often, which keeps its `heard` fact alive. */
const TROUBLED_EVERY_ROUNDS = 3;

function inTurn(targets: readonly PlannedTarget[], round: number): PlannedTarget[] {
  return Object.entries(TURNS).flatMap(([kind, turn]) => {
    if (round % turn.everyRounds !== 0) return [];
    const ofKind = targets.filter(({ target }) => target.kind === kind);
    if (ofKind.length <= turn.targets) return ofKind;
    const first = ((round / turn.everyRounds) * turn.targets) % ofKind.length;
    return [...ofKind, ...ofKind].slice(first, first + turn.targets);
  });
}

export function dueTargets(results: Results, round: number): PlannedTarget[] {
  const turn = new Set(inTurn(results.targets, round));
  const troubled = results.troubledPeers();
  return results.targets.filter((planned) => {
    const { kind } = planned.target;
    const trouble = planned.peer && troubled.get(planned.peer.node);
    if (kind === 'tunnel') return trouble?.podFails;
    if (turn.has(planned)) return true;
    if (results.passes(planned) === undefined) return !planned.peer?.rotating;
    if (kind === 'pod-icmp') return false;
    return results.isFault(planned) || (trouble !== undefined && round % TROUBLED_EVERY_ROUNDS === 0);
  });
}
