// Rates and times as a finding states them, and how bad a rate is.
import type { Finding } from '../../finding.ts';
import { type Count, lossLimitsOf, type Measurement, shareOf } from '../../loss/index.ts';
import { type ClusterView, quantile } from '../../view/index.ts';

/** A rate must fall to this share of a limit to count as below it again, so that one which wanders pages nobody twice. */
const WELL_BELOW = 0.6;

/** A reporter reports just when its luck is worst, and among 1,000 nodes fewer losses than this would page every week. */
const LEAST_LOST_FOR_AN_ALARM = 16;

export function percent(count: Count): string {
  const value = shareOf(count) * 100;
  return `${value >= 9.95 || value === 0 ? value.toFixed(0) : value.toFixed(1)}%`;
}

/** Such as `41 of 400 (10%)`. */
export function outOf(count: Count): string {
  return `${count.lost} of ${count.sent} (${percent(count)})`;
}

export function milliseconds(micros: number): string {
  return `${(micros / 1000).toFixed(micros < 9950 ? 1 : 0)} ms`;
}

function median(values: readonly number[]): number {
  return quantile(values, 0.5) ?? 0;
}

/** The typical round trip of slow paths, now and before. */
export function timesOf(slow: readonly Measurement[]): { now: number; usual: number } {
  return {
    now: median(slow.flatMap(({ rttMicros }) => rttMicros ?? [])),
    usual: median(slow.flatMap(({ usualRttMicros }) => usualRttMicros ?? [])),
  };
}

/** The open finding of a rule that names one of these nodes. */
export function openAt(open: readonly Finding[], rule: string, nodes: readonly string[]): Finding | undefined {
  const named = new Set(nodes);
  return open.find((finding) => finding.rule === rule && finding.nodes.some((node) => named.has(node)));
}

/** Undefined below the cluster's limit for a warning. `earlier` is the finding of the open incident. */
export function severityOf(
  view: ClusterView,
  count: Count,
  earlier?: Finding,
  from: readonly Measurement[] = [],
): 'critical' | 'warning' | undefined {
  // Samples are not chosen by their luck, and their finding waits for longer.
  if (!earlier && count.lost < LEAST_LOST_FOR_AN_ALARM && !from.some(({ isSampled }) => isSampled)) return undefined;
  const { warningPercent, criticalPercent } = lossLimitsOf(view);
  const rate = shareOf(count) * 100;
  if (rate >= criticalPercent * (earlier?.severity === 'critical' ? WELL_BELOW : 1)) return 'critical';
  return rate >= warningPercent * (earlier ? WELL_BELOW : 1) ? 'warning' : undefined;
}
