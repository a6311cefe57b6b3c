// Which nodes are settling: joining, rebooting or leaving. For a bounded time, nothing about such a node is a fault.
import { type ClusterView, type GraceWaits, isProbeStopped, type NodeView, type Probe } from '../view/index.ts';
import type { Failures } from './failures.ts';
import { endOfStartUp, isAbsent, isLeaving, startedAt } from './lifecycle.ts';

export interface SettlingMemory {
  /** Young nodes whose pod probes have passed, each with the start that this holds for. */
  proven: [node: string, startedAt: number][];
  /** Nodes whose pod probes have yet to pass, each with the earliest start since which they have not passed. */
  unprovenSince?: [node: string, since: number][];
  leavingSince: [node: string, since: number][];
}

export interface Settling {
  /** Why each node is settling. */
  reasons: Map<string, string>;
  /** When each of their waits ends. */
  endings: number[];
  memory: SettlingMemory;
}

function reachesSomePeer(view: ClusterView, name: string): boolean {
  const isAlone = view.nodes.length === 1;
  return view.probes.from(name).some(({ ok, kind, to }) => ok && kind === 'pod' && (isAlone || to !== name));
}

/** A peer that is down, or whose pods reach nobody, is not this node's trouble and does not keep it settling. */
function podProbesPass(view: ClusterView, failures: Failures, { name }: NodeView): boolean {
  const isCutOff = (peer: string): boolean =>
    peer !== name &&
    view.probes.passes({ kind: 'pod', from: name, to: peer }) !== true &&
    view.probes.failingFrom(peer).some(({ kind }) => kind === 'pod') &&
    !reachesSomePeer(view, peer);
  const hasOwnFailure = [...view.probes.failingFrom(name), ...view.probes.failingTo(name)].some(
    (probe) =>
      probe.kind === 'pod' &&
      failures.isAnswered(probe) &&
      !isCutOff(probe.from === name ? (probe.to ?? name) : probe.from),
  );
  return !hasOwnFailure && reachesSomePeer(view, name);
}

export function findSettlingNodes(
  view: ClusterView,
  waits: GraceWaits,
  failures: Failures,
  isTracked: (probe: Probe) => boolean,
  previous: SettlingMemory | undefined,
): Settling {
  const now = view.state.at;
  const wasProven = new Map(previous?.proven);
  const wasUnproven = new Map(previous?.unprovenSince);
  const wasLeaving = new Map(previous?.leavingSince);
  const memory: Required<SettlingMemory> = { proven: [], unprovenSince: [], leavingSince: [] };
  const reasons = new Map<string, string>();
  const endings: number[] = [];

  function waitUntil(end: number, { name }: NodeView, reason: string): void {
    if (now >= end) return;
    if (!reasons.has(name)) reasons.set(name, reason);
    endings.push(end);
  }

  for (const node of view.nodes) {
    const { name } = node;
    if (isLeaving(node)) {
      const since = wasLeaving.get(name) ?? now;
      memory.leavingSince.push([name, since]);
      waitUntil(since + waits.silent, node, 'it is being removed');
    }
    if (isAbsent(view, node, waits)) continue;
    const started = startedAt(node);
    const unprovenSince = wasUnproven.get(name) ?? started;
    if (!node.fresh) {
      if (wasUnproven.has(name)) memory.unprovenSince.push([name, unprovenSince]);
      waitUntil(view.silentSince(node) + waits.silent, node, 'it is silent, and may be joining or rebooting');
    } else if (isProbeStopped(node)) {
      memory.unprovenSince.push([name, unprovenSince]);
      waitUntil(started + waits.silent, node, 'its probe pod is not running');
    } else if (now < started + waits.joining) {
      if (wasProven.get(name) === started || podProbesPass(view, failures, node)) {
        memory.proven.push([name, started]);
      } else {
        memory.unprovenSince.push([name, unprovenSince]);
        waitUntil(endOfStartUp(started, unprovenSince, waits), node, 'its pod probes have not passed since it started');
      }
    } else if (wasUnproven.has(name) && !podProbesPass(view, failures, node)) {
      // Its wait is over, but it may restart before an incident opens, and must not get a new wait for that.
      const isUnreported = view.probes.failingFrom(name).some((probe) => probe.kind === 'pod' && !isTracked(probe));
      if (isUnreported) memory.unprovenSince.push([name, unprovenSince]);
    }
  }
  return { reasons, endings, memory };
}
