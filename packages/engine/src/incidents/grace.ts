// The daily churn of a cluster pages nobody. This file decides which failures are still within their grace period, and
// the rules never see those. Each wait counts from the path's own first failure, so churn elsewhere cannot prolong it.
import { type ClusterView, dnsEndpoints, type GraceWaits, meaningOf, type Probe, pathKey } from '../view/index.ts';
import { type FailureMemory, Failures } from './failures.ts';
import { endOfStartUp, startedAt } from './lifecycle.ts';
import type { PathClocks } from './path-clocks.ts';
import { findSettlingNodes, type SettlingMemory } from './settling.ts';

export interface GraceMemory extends SettlingMemory, FailureMemory {
  /** When a node was last seen coming or going. */
  churnAt?: number;
}

export interface GraceInput {
  /** It holds no failure back. */
  view: ClusterView;
  waits: GraceWaits;
  /** The keys of the paths of open incidents, which have had their grace. */
  tracked: ReadonlySet<string>;
  previous: GraceMemory | undefined;
  /** The clocks in `previous`. */
  clocks: PathClocks;
}

export interface GraceVerdict {
  /** Why each node is settling. */
  settling: ReadonlyMap<string, string>;
  /** The machines that look switched off, though their last reports are still fresh. */
  vanished: ReadonlySet<string>;
  isHeld: (probe: Probe) => boolean;
  /** Whether a failure is at a node that is coming or going, and so says nothing of the cluster's health. */
  isAtChurningNode: (probe: Probe) => boolean;
  failingSince: (probe: Probe) => number;
  /** When a grace period ends. */
  endings: number[];
  memory?: GraceMemory;
}

/** For a capture, in which no time passes. */
export const NO_GRACE: GraceVerdict = {
  settling: new Map(),
  vanished: new Set(),
  isHeld: () => false,
  isAtChurningNode: () => false,
  failingSince: () => Number.NEGATIVE_INFINITY,
  endings: [],
};

export function applyGrace({ view, waits, tracked, previous, clocks }: GraceInput): GraceVerdict {
  const now = view.state.at;
  const failures = new Failures(view, waits, clocks, previous?.absent);
  const isTracked = (probe: Probe): boolean => tracked.has(pathKey(probe));
  const { reasons: settling, endings, memory } = findSettlingNodes(view, waits, failures, isTracked, previous);

  const isUnanswered = (probe: Probe): boolean => !failures.isAnswered(probe) && !isTracked(probe);
  const someNodeChurns =
    failures.vanished.size > 0 ||
    [...settling.keys()].some((name) => view.node(name)?.source) ||
    view.probes.faults.some((probe) => probe.kind === 'pod' && isUnanswered(probe));
  const churnAt = someNodeChurns ? now : previous?.churnAt;
  const churnEndsAt = (churnAt ?? Number.NEGATIVE_INFINITY) + waits.churnEcho;
  const dnsServers = dnsEndpoints(view)?.filter(({ ready }) => ready);
  const readyDns = dnsServers && new Set<string | undefined>(dnsServers.map(({ address }) => address));

  /** A node's services and DNS come up after its pod network does. */
  const followsBoot = ({ neverPassed, kind, to }: Probe): boolean =>
    neverPassed === true && kind !== 'pod' && to === undefined;

  /** The latest end of a wait: it counts from the first failure, or from a later restart of one of the path's ends. */
  function deadlineOf(probe: Probe): number {
    const since = failures.since(probe);
    const restartedAt = Math.max(startedAt(view.node(probe.from)), startedAt(view.node(probe.to)));
    return endOfStartUp(Math.max(since, restartedAt), since, waits);
  }

  /** A drain can evict a DNS pod and the cluster reporter together. Then the list of DNS pods is old until it is back. */
  function mayBeToReplacedPod(probe: Probe): boolean {
    if (readyDns?.has(probe.address) === false) return true;
    const isListOlder = view.state.cluster !== undefined && view.state.cluster.lastSeenAt < failures.since(probe);
    return isListOlder && !isTracked(probe) && view.probes.passes({ kind: 'dns', from: probe.from }) !== false;
  }

  function heldUntil(probe: Probe): number {
    if (probe.kind === 'dns-direct' && mayBeToReplacedPod(probe)) return deadlineOf(probe);
    const bootEnd = followsBoot(probe) ? startedAt(view.node(probe.from)) + waits.joining : 0;
    const end = Math.max(bootEnd, meaningOf(probe).isBalanced ? churnEndsAt : 0);
    return end <= now || isTracked(probe) ? 0 : Math.min(end, deadlineOf(probe));
  }

  function isHeld(probe: Probe): boolean {
    return settling.has(probe.from) || settling.has(probe.to ?? '') || isUnanswered(probe) || now < heldUntil(probe);
  }

  const isChurning = (name: string | undefined): boolean =>
    name !== undefined && (settling.has(name) || failures.vanished.has(name));

  return {
    settling,
    vanished: failures.vanished,
    isHeld,
    isAtChurningNode: (probe) =>
      isChurning(probe.from) ||
      isChurning(probe.to) ||
      (followsBoot(probe) && now < startedAt(view.node(probe.from)) + waits.joining),
    failingSince: (probe) => failures.since(probe),
    endings: [...endings, ...new Set(view.probes.failing.map(heldUntil))],
    memory: { ...memory, ...failures.memory, churnAt },
  };
}
