// The history that upgrades are found in: for each node, the stretches of time in which it ran the same versions
// without a reboot, and how its probes fared in each. It is far smaller than the facts, and is kept for longer.
import type { ClusterState } from '@podpath/snapshot/wire';
import { type Diagnosis, IN_GRACE_PERIOD } from '../finding.ts';
import { ClusterView, type NodeView } from '../view/index.ts';
import { poolOf } from '../view/summaries.ts';
import { COMPONENTS, dnsVersion, type Versions, versionsOf } from './versions.ts';

/** Identified by `node` and `at`. */
export interface Epoch {
  node: string;
  at: number;
  versions: Versions;
  pool?: string;
  bootId?: string;
  /** The node left the cluster at `at`. */
  gone?: true;
  /** Seen in a capture. */
  settled?: true;
  /** When its probes were first judged. */
  probedAt?: number;
  /** When they first passed. */
  passedAt?: number;
}

/** A report that comes sooner after a change may hold probe results from before it. */
export const PROBE_ROUND_TRIP_MS = 8000;

export type ProbeOutcome = 'passed' | 'failed' | 'waiting';

/** How each node's probes stand, by a report made after some time. A failure that is another node's fault is not its own. */
export function probeJudge(view: ClusterView, diagnosis: Diagnosis): (node: NodeView, after: number) => ProbeOutcome {
  const inGrace = new Set(diagnosis.notChecked.flatMap(({ what, nodes }) => (what === IN_GRACE_PERIOD ? nodes : [])));
  const alarms = diagnosis.findings.filter(({ severity }) => severity !== 'info');
  const atFault = new Set(alarms.flatMap(({ nodes, impact }) => (nodes.length > 0 ? nodes : impact.nodes)));
  const suffering = new Set(alarms.flatMap(({ impact }) => impact.nodes));
  const failing = new Set(view.probes.faults.flatMap(({ from, to }) => (inGrace.has(to ?? '') ? [] : from)));
  return ({ name, fresh, source }, after) => {
    if (atFault.has(name)) return 'failed';
    const reportedSince = (source?.lastSeenAt ?? 0) >= after + (view.state.settled ? 0 : PROBE_ROUND_TRIP_MS);
    if (!fresh || !reportedSince || inGrace.has(name) || (failing.has(name) && !suffering.has(name))) return 'waiting';
    const alone = view.nodes.length === 1;
    if (view.probes.from(name).some(({ ok, kind, to }) => ok && kind === 'pod' && (alone || to !== name)))
      return 'passed';
    return suffering.has(name) ? 'failed' : 'waiting';
  };
}

function continues(epoch: Epoch, { versions, bootId }: Epoch): boolean {
  return epoch.bootId === bootId && COMPONENTS.every((component) => epoch.versions[component] === versions[component]);
}

/** The epochs to write after an evaluation, given each node's latest: new ones, and those whose probes were judged. */
export function advanceEpochs(state: ClusterState, diagnosis: Diagnosis, latest: ReadonlyMap<string, Epoch>): Epoch[] {
  const view = new ClusterView(state);
  const { at, settled } = state;
  const judge = probeJudge(view, diagnosis);
  const dns = dnsVersion(view);

  const present = view.nodes.flatMap((node): Epoch[] => {
    const known = latest.get(node.name);
    const last = known?.gone ? undefined : known;
    const seen: Epoch = {
      node: node.name,
      at,
      versions: { ...last?.versions, ...versionsOf(view, node, dns) },
      pool: poolOf(node.kube?.labels) ?? last?.pool,
      bootId: (node.kube ? node.kube.bootId : node.entries('host')?.[0]?.bootId) ?? last?.bootId,
      settled: settled || undefined,
    };
    const epoch = last && continues(last, seen) ? last : seen;
    const outcome = epoch.passedAt === undefined ? judge(node, epoch.at) : 'waiting';
    if (outcome === 'passed') return [{ ...epoch, probedAt: epoch.probedAt ?? at, passedAt: at }];
    if (outcome === 'failed' && epoch.probedAt === undefined) return [{ ...epoch, probedAt: at }];
    return epoch === last ? [] : [epoch];
  });

  // A capture may be of only some nodes; without Kubernetes' list, it does not say that the others left.
  const knowsWhoLeft = !settled || view.entries('nodes') !== undefined;
  const left = [...latest.values()].filter(({ node, gone }) => knowsWhoLeft && !gone && !view.node(node));
  return [...present, ...left.map(({ node, versions, pool }): Epoch => ({ node, at, versions, pool, gone: true }))];
}
