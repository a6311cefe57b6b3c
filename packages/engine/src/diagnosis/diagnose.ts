import type { ClusterState } from '@podpath/snapshot/wire';
import type { Diagnosis, Finding } from '../finding.ts';
import { ClusterView } from '../view/index.ts';
import { type Causes, findCauses, type RunOptions } from './causes.ts';
import { toFinding, worstFirst } from './findings.ts';
import { notCheckedIn } from './not-checked.ts';
import { statusOf } from './promises.ts';

/** `isWaiting`: some failure is still in its grace period. */
export function diagnosisOf(
  view: ClusterView,
  findings: readonly Finding[],
  causes: Causes,
  isWaiting = false,
): Diagnosis {
  return {
    status: statusOf(view, findings, isWaiting || causes.unaccounted.length > 0),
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
