import type { ClusterState } from '@podpath/snapshot/wire';
import type { Diagnosis, Finding, Status } from '../finding.ts';
import type { Regression } from '../rules/rule.ts';
import { ClusterView } from '../view/index.ts';
import { findCauses } from './causes.ts';
import { toFinding, worstFirst } from './findings.ts';
import { notCheckedIn } from './not-checked.ts';

/** Tables alone miss the fabric, and probes alone see only a few paths: health takes both. */
function hasEvidenceOfHealth(view: ClusterView): boolean {
  const hasTables = view.nodes.some((node) => node.has('routes') || node.has('hnsNetworks'));
  const crossesNodes = (from: string, to: string | undefined): boolean => to !== from || view.nodes.length === 1;
  const hasPassingProbes = view.nodes.some(({ name }) =>
    view.probes.from(name).some((probe) => probe.ok && probe.kind === 'pod' && crossesNodes(name, probe.to)),
  );
  return hasTables && hasPassingProbes;
}

function statusOf(view: ClusterView, findings: readonly Finding[]): Status {
  if (findings.some((finding) => finding.severity === 'critical')) return 'broken';
  if (findings.some((finding) => finding.severity === 'warning')) return 'degraded';
  return hasEvidenceOfHealth(view) ? 'healthy' : 'unknown';
}

export function diagnosisOf(view: ClusterView, findings: readonly Finding[]): Diagnosis {
  return { status: statusOf(view, findings), findings: worstFirst(findings), notChecked: notCheckedIn(view) };
}

/** Judges one moment as it stands, with no grace period. `evaluate` adds those for a live cluster. */
export function diagnose(state: ClusterState, regressions: readonly Regression[] = []): Diagnosis {
  const view = new ClusterView(state);
  return diagnosisOf(view, findCauses(view, regressions).map(toFinding));
}
