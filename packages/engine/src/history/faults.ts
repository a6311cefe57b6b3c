import { groupBy } from '../view/index.ts';
import type { Epoch } from './epochs.ts';

/** An incident, as far as blame needs it. */
export interface Fault {
  /** Absent for a fault that shows only in a capture that arrived after newer state, and so opened no incident. */
  id?: string;
  rule: string;
  onsets: readonly [node: string, at: number][];
  resolvedAt?: number;
}

export function beganAt({ onsets }: Fault): number {
  return onsets.reduce((earliest, [, onset]) => Math.min(earliest, onset), Number.POSITIVE_INFINITY);
}

/** One fault for each run of captures in which a rule fires, oldest first. */
function faultsInCaptures(epochs: readonly Epoch[]): Fault[] {
  const runs: { rule: string; onsets: Map<string, number>; nodes: Set<string>; resolvedAt?: number }[] = [];
  const open = new Map<string, (typeof runs)[number]>();
  for (const [at, moment] of groupBy(
    epochs.toSorted((a, b) => a.at - b.at),
    (epoch) => epoch.at,
  )) {
    for (const { node, faults = [] } of moment) {
      for (const run of open.values()) run.nodes.delete(node);
      for (const rule of faults) {
        const run = open.get(rule) ?? { rule, onsets: new Map(), nodes: new Set() };
        if (!open.has(rule)) runs.push(run);
        open.set(rule, run);
        run.nodes.add(node);
        if (!run.onsets.has(node)) run.onsets.set(node, at);
      }
    }
    for (const run of open.values()) {
      if (run.nodes.size > 0) continue;
      run.resolvedAt = at;
      open.delete(run.rule);
    }
  }
  return runs.map(({ rule, onsets, resolvedAt }) => ({ rule, onsets: [...onsets], resolvedAt }));
}

function overlap(a: Fault, b: Fault): boolean {
  const endsAfter = (first: Fault, second: Fault): boolean => (first.resolvedAt ?? Infinity) > beganAt(second);
  return a.rule === b.rule && endsAfter(a, b) && endsAfter(b, a);
}

/**
 * Incidents follow the order in which captures arrived, and epochs the order in which they were taken. So where
 * captures show a fault, they say when it began, and its incident only lends its id.
 */
export function withCapturedFaults(incidents: readonly Fault[], epochs: readonly Epoch[]): Fault[] {
  const runs = epochs.some(({ faults }) => faults?.length) ? faultsInCaptures(epochs) : [];
  const unclaimed = new Set(runs);
  const corrected = incidents.map((incident) => {
    const run = runs.findLast((candidate) => overlap(candidate, incident));
    if (!run) return incident;
    unclaimed.delete(run);
    const named = new Set(incident.onsets.map(([node]) => node));
    // Two faults of one rule at once are one run: each takes its own nodes, and the nodes that came before it.
    const onsets = run.onsets.filter(([node, onset]) => named.has(node) || onset < beganAt(incident));
    return onsets.length > 0 ? { ...incident, onsets } : incident;
  });
  return [...corrected, ...unclaimed];
}
