// The daily churn of a cluster pages nobody. This file decides which nodes and which failures are still within their
// grace period; the rules never see those failures. Every grace period has an end.
import {
  type ClusterView,
  changedAt,
  dnsEndpoints,
  meaningOf,
  type NodeView,
  type Probe,
  pathKey,
  SILENT_AFTER_MS,
} from '../view/index.ts';

export interface Grace {
  /** How long a finding with failing probes must hold before it opens or changes an incident. */
  confirmSeconds: number;
  /** For a node whose pod probes have not passed since it joined or booted, and for a finding that no probe shows. */
  joiningSeconds: number;
  /** For a node or a probe that has gone silent, and for a node that is being removed. */
  silentSeconds: number;
}

export const DEFAULT_GRACE: Grace = { confirmSeconds: 2, joiningSeconds: 120, silentSeconds: SILENT_AFTER_MS / 1000 };

export interface GraceMemory {
  /** Young nodes whose pod probes have passed, each with the start that this holds for. */
  proven: [node: string, startedAt: number][];
  leavingSince: [node: string, since: number][];
  /** When a node was last seen coming or going. */
  churnAt?: number;
}

export interface GraceVerdict {
  /** Why each node is settling. */
  settling: Map<string, string>;
  isHeld: (probe: Probe) => boolean;
  memory: GraceMemory;
  /** When a grace period ends. */
  endings: number[];
}

/** Set by autoscalers and cloud controllers on a node that is about to go. */
const LEAVING_TAINT =
  /^(ToBeDeletedByClusterAutoscaler$|karpenter\.sh\/disrupt|aws-node-termination-handler\/|node\.cloudprovider\.kubernetes\.io\/shutdown$|node\.kubernetes\.io\/out-of-service$|cloud\.google\.com\/impending-node-termination$)/;

/** Balanced probes take a few rounds to notice that a backend is back or gone: an eighth of the joining grace. */
const CHURN_ECHO = 1 / 8;

/** When the node booted or joined, or its probe pod started. */
function startedAt(node: NodeView): number {
  return Math.max(changedAt(node.facts.host), changedAt(node.facts.probe));
}

function isLeaving({ kube }: NodeView): boolean {
  return kube?.deleting === true || (kube?.taints?.some((taint) => LEAVING_TAINT.test(taint)) ?? false);
}

/** Whether the far end of a failing probe has spoken since it began to fail, which a rebooting machine has not. */
function isAnswered(view: ClusterView, probe: Probe): boolean {
  const far = view.node(probe.to);
  if (!far?.source || probe.to === probe.from || view.isSilent(far)) return true;
  if (far.source.lastSeenAt >= changedAt(view.node(probe.from)?.facts.probes)) return true;
  return view.probes.failingFrom(far.name).some(({ kind, to }) => kind === probe.kind && to === probe.from);
}

function podProbesPass(view: ClusterView, { name }: NodeView): boolean {
  const failures = [...view.probes.failingFrom(name), ...view.probes.failingTo(name)];
  if (failures.some((probe) => probe.kind === 'pod' && isAnswered(view, probe))) return false;
  const alone = view.nodes.length === 1;
  return view.probes.from(name).some((probe) => probe.ok && probe.kind === 'pod' && (alone || probe.to !== name));
}

function findSettlingNodes(
  view: ClusterView,
  grace: Grace,
  previous: GraceMemory | undefined,
): Omit<GraceVerdict, 'isHeld'> {
  const now = view.state.at;
  const wasProven = new Map(previous?.proven);
  const wasLeaving = new Map(previous?.leavingSince);
  const memory: GraceMemory = { proven: [], leavingSince: [], churnAt: previous?.churnAt };
  const settling = new Map<string, string>();
  const endings: number[] = [];

  function wait(node: NodeView, reason: string, since: number, seconds: number): void {
    const end = since + seconds * 1000;
    if (now >= end) return;
    if (!settling.has(node.name)) settling.set(node.name, reason);
    endings.push(end);
  }

  for (const node of view.nodes) {
    if (isLeaving(node)) {
      const since = wasLeaving.get(node.name) ?? now;
      memory.leavingSince.push([node.name, since]);
      wait(node, 'it is being removed', since, grace.silentSeconds);
    }
    const started = startedAt(node);
    if (!node.fresh) {
      wait(node, 'it is silent, and may be joining or rebooting', view.silentSince(node), grace.silentSeconds);
    } else if (node.entries('probe')?.[0]?.running === false) {
      wait(node, 'its probe pod is not running', started, grace.silentSeconds);
    } else if (now < started + grace.joiningSeconds * 1000) {
      if (wasProven.get(node.name) === started || podProbesPass(view, node)) memory.proven.push([node.name, started]);
      else wait(node, 'its pod probes have not passed since it started', started, grace.joiningSeconds);
    }
  }
  return { settling, memory, endings };
}

/** `view` holds nothing back. `tracked` are the paths of open incidents, which have had their grace. */
export function applyGrace(
  view: ClusterView,
  grace: Grace,
  tracked: ReadonlySet<string>,
  previous?: GraceMemory,
): GraceVerdict {
  const now = view.state.at;
  const joiningMs = grace.joiningSeconds * 1000;
  const { settling, memory, endings } = findSettlingNodes(view, grace, previous);

  const isTracked = (probe: Probe): boolean => tracked.has(pathKey(probe));
  const isUnanswered = (probe: Probe): boolean => !isAnswered(view, probe) && !isTracked(probe);
  const someNodeChurns =
    [...settling.keys()].some((name) => view.node(name)?.source) ||
    view.probes.faults.some((probe) => probe.kind === 'pod' && isUnanswered(probe));
  if (someNodeChurns) memory.churnAt = now;
  const churnEndsAt = (memory.churnAt ?? Number.NEGATIVE_INFINITY) + joiningMs * CHURN_ECHO;
  const readyDns = dnsEndpoints(view)?.filter((endpoint) => endpoint.ready);

  function heldUntil(probe: Probe, from: NodeView): number {
    const failingSince = changedAt(from.facts.probes);
    // A node's services and DNS come up after its pod network does.
    const bootEnd =
      probe.neverPassed && probe.kind !== 'pod' && probe.to === undefined ? startedAt(from) + joiningMs : 0;
    const churnEnd = meaningOf(probe).isBalanced ? Math.min(churnEndsAt, failingSince + joiningMs) : 0;
    return isTracked(probe) ? 0 : Math.max(bootEnd, churnEnd);
  }

  function isHeld(probe: Probe): boolean {
    const from = view.node(probe.from);
    if (!from || settling.has(probe.from) || settling.has(probe.to ?? '') || isUnanswered(probe)) return true;
    // The plan still names a DNS pod that has been replaced.
    if (probe.kind === 'dns-direct' && readyDns?.every(({ address }) => address !== probe.address)) return true;
    return now < heldUntil(probe, from);
  }

  for (const probe of view.probes.failing) {
    const from = view.node(probe.from);
    if (from && now < heldUntil(probe, from)) endings.push(heldUntil(probe, from));
  }
  return { settling, isHeld, memory, endings };
}
