// The history that upgrades are found in: for each node, the stretches of time in which it ran the same versions
// without a reboot, and how its probes fared in each. It is far smaller than the facts, and is kept for longer.
import { isDeepStrictEqual } from 'node:util';
import type { ClusterState } from '@podpath/snapshot/wire';
import { cniOf } from '../cni/index.ts';
import type { Diagnosis } from '../finding.ts';
import { ClusterView, distinct, groupBy, type NodeView, notedWith, WAITS } from '../view/index.ts';
import { poolOf } from '../view/summaries.ts';
import { nodesAtFault, type ProbeOutcome, probeJudge } from './outcomes.ts';
import { COMPONENTS, dnsVersion, type Versions, versionsOf } from './versions.ts';

/** Identified by `node` and `at`. It lasts until the node's next. */
export interface Epoch {
  node: string;
  at: number;
  versions: Versions;
  pool?: string;
  bootId?: string;
  /** The CNI and its mode, such as `flannel (vxlan)`. */
  network?: string;
  /** The node left the cluster at `at`. */
  gone?: true;
  /** Seen in a capture. Stored epochs hold it under this name. */
  settled?: true;
  /** In a capture: the rules that find the node at fault. */
  faults?: string[];
  /** When its probes were first judged. */
  probedAt?: number;
  /** When they first passed. */
  passedAt?: number;
}

export interface EpochChanges {
  /** New epochs, and those whose probes have been judged. */
  epochs: Epoch[];
  /** Quiet reports start no evaluation, so an epoch that awaits its probes asks for one. */
  dueAt?: number;
}

/** Fills in what a new sighting lacks, such as a version that was not collected, from the node's last epoch. */
export function inherit(last: Epoch | undefined, seen: Epoch): Epoch {
  if (!last) return seen;
  const versions = { ...last.versions, ...seen.versions };
  return { ...seen, versions, pool: seen.pool ?? last.pool, bootId: seen.bootId ?? last.bootId };
}

function continues(epoch: Epoch, { versions, bootId, settled }: Epoch): boolean {
  const sameVersions = COMPONENTS.every((component) => epoch.versions[component] === versions[component]);
  return sameVersions && !epoch.gone && epoch.bootId === bootId && epoch.settled === settled;
}

function withOutcome(epoch: Epoch, outcome: ProbeOutcome, at: number): Epoch {
  if (outcome === 'passed') return { ...epoch, probedAt: epoch.probedAt ?? at, passedAt: at };
  return outcome === 'failed' && epoch.probedAt === undefined ? { ...epoch, probedAt: at } : epoch;
}

function networkOf(view: ClusterView): string | undefined {
  const { traits, title, mode } = cniOf(view);
  return traits.isModelled ? `${title} (${mode})` : undefined;
}

function observer(view: ClusterView): (node: NodeView) => Epoch {
  const dns = dnsVersion(view);
  return (node) => ({
    node: node.name,
    at: view.state.at,
    versions: versionsOf(view, node, dns),
    pool: poolOf(node.kube?.labels),
    bootId: node.kube ? node.kube.bootId : node.entries('host')?.[0]?.bootId,
  });
}

/** The first poll comes as soon as a report could hold the epoch's probe results, and later ones ever less often. */
function nextPoll(epoch: Epoch, now: number): number {
  return Math.max(
    epoch.at + WAITS.probeRoundTrip,
    now + Math.max(WAITS.quickestEpochPoll, Math.ceil((now - epoch.at) / 4)),
  );
}

const rememberContinues = notedWith<boolean>();

function liveEpochs(view: ClusterView, diagnosis: Diagnosis, latest: ReadonlyMap<string, Epoch>): EpochChanges {
  const { at } = view.state;
  const [observe, judge] = [observer(view), probeJudge(view, diagnosis)];
  const pods = view.entries('pods');
  const epochs: Epoch[] = [];
  let dueAt: number | undefined;
  for (const node of view.nodes) {
    const last = latest.get(node.name);
    const see = (): Epoch => inherit(last, observe(node));
    const current = last && rememberContinues(node, [last, pods], () => continues(last, see())) ? last : see();
    if (current.passedAt !== undefined) continue;
    const epoch = withOutcome(current, judge(node, current.at), at);
    if (epoch !== last) {
      const keepsNetwork = last?.network !== undefined && last.versions.cni === epoch.versions.cni;
      const isJudged = epoch.probedAt !== undefined;
      epochs.push({ ...epoch, network: keepsNetwork ? last.network : isJudged ? networkOf(view) : undefined });
    }
    // A node's first probe results are a change, and start an evaluation by themselves.
    const isAwaited = epoch.probedAt === undefined && node.has('probes') && at - epoch.at < WAITS.epochPolling;
    if (isAwaited) dueAt = Math.min(nextPoll(epoch, at), dueAt ?? Number.POSITIVE_INFINITY);
  }
  return { epochs, dueAt };
}

/** A capture's epoch holds only what that capture shows, so that captures may arrive in any order. */
function capturedEpochs(view: ClusterView, diagnosis: Diagnosis, latest: ReadonlyMap<string, Epoch>): EpochChanges {
  const { at } = view.state;
  const [observe, judge] = [observer(view), probeJudge(view, diagnosis)];
  const alarms = diagnosis.findings.filter(({ severity, accepted }) => severity !== 'info' && !accepted);
  const charges = alarms.flatMap((finding) => nodesAtFault(finding).map((node) => ({ node, rule: finding.rule })));
  const chargesOf = groupBy(charges, ({ node }) => node);
  const gistOf = ({ faults, probedAt, passedAt }: Epoch): unknown => [
    faults,
    probedAt === undefined,
    passedAt === undefined,
  ];
  const epochs = view.nodes.flatMap((node) => {
    const faults = distinct(chargesOf.get(node.name)?.map(({ rule }) => rule) ?? []).sort();
    const seen: Epoch = { ...observe(node), network: networkOf(view), settled: true, faults };
    const epoch = withOutcome(seen, judge(node, at), at);
    const last = latest.get(node.name);
    return last && continues(last, epoch) && isDeepStrictEqual(gistOf(last), gistOf(epoch)) ? [] : epoch;
  });
  return { epochs };
}

/** What an evaluation adds to the epochs, given the latest of each node that was in the cluster before it. */
export function advanceEpochs(
  state: ClusterState,
  diagnosis: Diagnosis,
  latest: ReadonlyMap<string, Epoch>,
): EpochChanges {
  const view = new ClusterView(state);
  const { epochs, dueAt } = (state.timeless ? capturedEpochs : liveEpochs)(view, diagnosis, latest);
  const departures = [...latest.keys()]
    .filter((node) => !view.node(node))
    .map((node): Epoch => ({ node, at: state.at, versions: {}, gone: true }));
  return { epochs: [...epochs, ...departures], dueAt };
}
