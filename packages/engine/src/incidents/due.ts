// Unchanged reports start no evaluation, so the engine says when time alone could change its answer.
import type { Finding, Path } from '../finding.ts';
import type { SightingMemory } from '../rules/sightings.ts';
import { type ClusterView, type Probe, WAITS } from '../view/index.ts';

/** For a wait on someone's next report: soon at first, then ever less often. */
export function pollAfter(now: number, waitingSince: number): number {
  return now + Math.min(Math.max((now - waitingSince) / 8, WAITS.quickestPoll), WAITS.slowestPoll);
}

/** When a source that says no more would turn stale, and then silent. */
export function silenceDeadlines(view: ClusterView): number[] {
  const { cluster } = view.state;
  const sources = [cluster, ...view.nodes.map((node) => node.source)].filter((source) => source !== undefined);
  return [
    ...sources.map((source) => source.lastSeenAt + view.staleAfterMs),
    ...sources.map((source) => view.silenceCountsFrom(source.lastSeenAt) + view.silentAfterMs),
    ...view.nodes.map((node) => view.silentSince(node) + view.silentAfterMs),
  ];
}

/** The nodes that an open incident or a waiting finding names, and the paths that it accounts for. */
export interface Charge {
  finding: Pick<Finding, 'nodes'>;
  paths: readonly Path[];
}

/** Plans rotate, so new peers keep failing in the way that a node is already blamed for. There is no hurry over those. */
export function heldProbePolls(
  view: ClusterView,
  held: readonly Probe[],
  charges: readonly Charge[],
  failingSince: (probe: Probe) => number,
): number[] {
  const { at } = view.state;
  const blames = charges.map(({ finding, paths }) => ({
    nodes: new Set(finding.nodes),
    kinds: new Set(paths.map(({ kind }) => kind)),
  }));
  return held.map((probe) => {
    const { kind, from, to = from } = probe;
    // Where pods are out of reach, so are the services and DNS that run in them.
    const isKnown = blames.some(
      ({ nodes, kinds }) => (kinds.has(kind) || kinds.has('pod')) && (nodes.has(from) || nodes.has(to)),
    );
    return isKnown ? at + WAITS.unhurriedPoll : pollAfter(at, failingSince(probe));
  });
}

/** A rule may wait for a difference to last. Reports that change nothing start no evaluation, so poll meanwhile. */
export function sightingPolls(now: number, seen: SightingMemory): number[] {
  return seen.some(([, since]) => now - since < WAITS.sightingPolling) ? [now + WAITS.slowestPoll] : [];
}

export function earliestAfter(now: number, times: readonly number[]): number | undefined {
  const earliest = times.reduce((best, time) => (time > now && time < best ? time : best), Number.POSITIVE_INFINITY);
  return Number.isFinite(earliest) ? Math.ceil(earliest) : undefined;
}
