import type { ClusterState } from '@podpath/snapshot/wire';
import type { Diagnosis, Finding } from '../finding.ts';
import { ClusterView } from '../view/index.ts';
import { type Causes, findCauses, type RunOptions } from './causes.ts';
import { toFinding, worstFirst } from './findings.ts';
import { notCheckedIn } from './not-checked.ts';
import { statusOf } from './promises.ts';

export function diagnosisOf(view: ClusterView, findings: readonly Finding[], causes: Causes): Diagnosis {
  return {
    status: statusOf(view, findings, causes.unaccounted),
    findings: worstFirst(findings),
    notChecked: notCheckedIn(view, causes),
  };
}

/** Judges one moment as it stands, with no grace period. `evaluate` adds those for a live cluster. */
export function diagnose(state: ClusterState, options: RunOptions = {}): Diagnosis {
  const view = new ClusterView(state);
  const causes = findCauses(view, options);
  const findings = causes.found.map((cause) => toFinding(view, cause));
  return diagnosisOf(view, findings, causes);
}
