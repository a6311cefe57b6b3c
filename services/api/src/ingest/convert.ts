// From the wire's shapes and the reporter's clock to the store's shapes and the service's clock.
import type { CaptureReport, ClusterReport, Manifest, NodeReport } from '@podpath/snapshot/wire';
import { type Capture, CLOCK_TOLERANCE_MS, CLUSTER_SOURCE, type HourlySamples, type LiveReport } from '@podpath/store';
import { Problem } from '../http/problem.ts';
import { gaugesOf } from './sampled-loss.ts';

/** A reporter keeps changes through an outage, but one this old can only mean that its clock was stepped. */
const OLDEST_CHANGE_MS = 7 * 24 * 3_600_000;

/** Only ages are taken from the reporter's clock, so it does not matter how far off that is. */
function toServiceTime(time: string, sentAt: string, now: number): number {
  const age = Date.parse(sentAt) - Date.parse(time);
  return age > 0 && age <= OLDEST_CHANGE_MS ? now - age : now;
}

export function toLiveReport(report: NodeReport | ClusterReport, now: number, remoteAddress?: string): LiveReport {
  const { processId, digest, reporterVersion, sentAt, changes = [] } = report;
  if (changes.some(({ sequence }, index) => sequence <= (changes[index - 1]?.sequence ?? -1))) {
    throw new Problem('invalid-report', 'body.changes: must be in rising order of sequence');
  }
  const timed = changes.map((change) => ({ ...change, at: toServiceTime(change.at, sentAt, now) }));
  const shared = { processId, digest, reporterVersion, remoteAddress, changes: timed };
  if (report.kind === 'cluster') return { ...shared, source: CLUSTER_SOURCE };
  return { ...shared, source: report.node, gauges: gaugesOf(report), samples: report.samples };
}

export function toHours({ node, sentAt, rollups = [] }: NodeReport, now: number): HourlySamples[] {
  return rollups.map(({ hour, ...samples }) => ({ node, hour: toServiceTime(hour, sentAt, now), samples }));
}

export function toCapture(report: CaptureReport, sentAhead: ReadonlyMap<string, Manifest>, now: number): Capture {
  const at = report.at === undefined ? now : Date.parse(report.at);
  if (!(at > 0 && at <= now + CLOCK_TOLERANCE_MS)) {
    throw new Problem(
      'invalid-report',
      `body.at: must be after 1970 and not in the future; it is now ${new Date(now).toISOString()}`,
    );
  }
  const sources: Capture['sources'] = new Map([[CLUSTER_SOURCE, { manifest: report.cluster }]]);
  for (const { name, facts, manifest = '', gauges } of report.nodes)
    sources.set(name, { manifest: facts ?? sentAhead.get(manifest) ?? {}, gauges });
  return { at: Math.min(at, now), sources };
}
