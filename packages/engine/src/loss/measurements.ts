// The counts of all nodes, from either kind of reporter, without those that say nothing of the network.
import { type PathCounts, PROBE_KINDS, type ProbeKind, type Samples } from '@podpath/snapshot/wire';
import { type ClusterView, memoize, type NodeView } from '../view/index.ts';

export interface Measurement extends PathCounts {
  from: string;
  /** From a reporter of the first release: whole probes of the last minute or so, with no direction. */
  isSampled?: true;
}

/** Only `pod` is sampled by peer. The other kinds that go to peers would mix lossy paths with sound ones. */
const SAMPLED_BY_KIND: readonly ProbeKind[] = ['dns', 'dns-direct', 'dns-upstream'];

export function isStarved(node: NodeView | undefined): boolean {
  return Boolean(node?.entries('starved')?.length);
}

function fromSamples(from: string, { peers, kinds }: Samples): Measurement[] {
  const ofPeers = Object.entries(peers).map(([to, [sent, lost]]) => ({ kind: 'pod' as const, to, sent, lost }));
  const ofKinds = SAMPLED_BY_KIND.map((kind) => ({ kind, sent: kinds[kind]?.[0] ?? 0, lost: kinds[kind]?.[1] ?? 0 }));
  return [...ofPeers, ...ofKinds].map((counts) => ({ ...counts, from, isSampled: true }));
}

/** All that a node says, whatever it is worth. */
export function measuredBy(node: NodeView): Measurement[] {
  const counts = node.entries('counts');
  if (counts)
    return counts.filter(({ kind }) => PROBE_KINDS.includes(kind)).map((one) => ({ ...one, from: node.name }));
  const samples = node.gauges?.lossySamples;
  return samples ? fromSamples(node.name, samples) : [];
}

/** Whether the path of a measurement fails outright. Its lost tries are then the break's, and no partial loss. */
export function isBroken({ probes }: ClusterView, { kind, from, to, address }: Measurement): boolean {
  const isOnPath = (probe: { to?: string; address?: string }): boolean =>
    (to === undefined || probe.to === to) && (address === undefined || probe.address === address);
  return probes.failingFrom(from).some((probe) => probe.kind === kind && isOnPath(probe));
}

function isOfTheNetwork(view: ClusterView, measurement: Measurement): boolean {
  const { from, to = from, sent, lost, isSampled, peerIsStarved } = measurement;
  const isSteady = (node: NodeView | undefined): boolean => node !== undefined && !node.settling && !isStarved(node);
  if (lost >= sent || peerIsStarved || !isSteady(view.node(from)) || !isSteady(view.node(to))) return false;
  return !isBroken(view, measurement) && !(isSampled && view.probes.isAftermath(measurement));
}

export const measurementsIn = memoize((view: ClusterView): readonly Measurement[] =>
  view.nodes.flatMap(measuredBy).filter((measurement) => isOfTheNetwork(view, measurement)),
);

export function isSlow({ rttMicros, usualRttMicros }: PathCounts): boolean {
  return rttMicros !== undefined && usualRttMicros !== undefined;
}
