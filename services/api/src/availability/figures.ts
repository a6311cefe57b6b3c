// The arithmetic of an availability report. Time counts as healthy only while podpath was watching, and said so.
import type { Status } from '@podpath/engine';
import type { IncidentTimes, Period, StatusChange } from '@podpath/store';

/** A capture is one look. It speaks for a day at most, which suits a cluster that is captured daily. */
const CAPTURE_LASTS_MS = 86_400_000;
const MOST_CAUSES = 5;

/** In order, and without overlaps. */
function merged(periods: readonly Period[]): Period[] {
  const result: Period[] = [];
  for (const { from, to } of periods.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else result.push({ from, to });
  }
  return result;
}

/** Returns how much of the time before a moment was unwatched. Ask about moments in rising order. */
function unwatchedClock(unwatched: readonly Period[]): (moment: number) => number {
  const gaps = merged(unwatched);
  let [index, passed] = [0, 0];
  return (moment) => {
    for (let gap = gaps[index]; gap && gap.to <= moment; gap = gaps[++index]) passed += gap.to - gap.from;
    return passed + Math.max(0, moment - (gaps[index]?.from ?? moment));
  };
}

/** `changes` are in order. The four figures add up to the period, and rounding never adds to `healthy`. */
export function secondsByStatus(
  period: Period,
  changes: readonly StatusChange[],
  unwatched: readonly Period[],
): Record<Status, number> {
  const ms: Record<Status, number> = { healthy: 0, degraded: 0, broken: 0, unknown: 0 };
  const unwatchedBefore = unwatchedClock(unwatched);
  for (const [index, { at, status, isCapture }] of changes.entries()) {
    const from = Math.max(at, period.from);
    const to = Math.min(changes[index + 1]?.at ?? Infinity, isCapture ? at + CAPTURE_LASTS_MS : Infinity, period.to);
    if (from >= to) continue;
    const earlier = unwatchedBefore(from);
    ms[status] += to - from - (unwatchedBefore(to) - earlier);
  }
  const total = Math.floor((period.to - period.from) / 1000);
  const broken = Math.min(total, Math.round(ms.broken / 1000));
  const degraded = Math.min(total - broken, Math.round(ms.degraded / 1000));
  const healthy = Math.min(total - broken - degraded, Math.floor(ms.healthy / 1000));
  return { healthy, degraded, broken, unknown: total - healthy - degraded - broken };
}

export interface IncidentFigures {
  incidents: { opened: number; critical: number; acknowledged: number; resolved: number };
  meanSecondsToAcknowledge: number | null;
  meanSecondsToResolve: number | null;
  causes: { rule: string; incidents: number }[];
}

function meanSeconds(durations: readonly number[]): number | null {
  const total = durations.reduce((sum, ms) => sum + Math.max(0, ms), 0);
  return durations.length > 0 ? Math.round(total / durations.length / 1000) : null;
}

/** An incident that was accepted, or closed with its cluster, was not mended, and so has no time to resolve. */
export function incidentFigures(incidents: readonly IncidentTimes[]): IncidentFigures {
  const toAcknowledge = incidents.flatMap(({ openedAt, acknowledgedAt: at }) => (at === null ? [] : at - openedAt));
  const toResolve = incidents.flatMap(({ openedAt, resolvedAt: at, closedAs }) =>
    at === null || closedAs ? [] : at - openedAt,
  );
  const counts = new Map<string, number>();
  for (const { rule } of incidents) counts.set(rule, (counts.get(rule) ?? 0) + 1);
  return {
    incidents: {
      opened: incidents.length,
      critical: incidents.filter(({ severity }) => severity === 'critical').length,
      acknowledged: toAcknowledge.length,
      resolved: toResolve.length,
    },
    meanSecondsToAcknowledge: meanSeconds(toAcknowledge),
    meanSecondsToResolve: meanSeconds(toResolve),
    causes: [...counts]
      .map(([rule, count]) => ({ rule, incidents: count }))
      .sort((a, b) => b.incidents - a.incidents || a.rule.localeCompare(b.rule))
      .slice(0, MOST_CAUSES),
  };
}
