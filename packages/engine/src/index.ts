export { type DiagnosisByHand, type Doubt, diagnoseByHand, type Errand, withDoubts } from './diagnosis/by-hand.ts';
export { diagnose } from './diagnosis/diagnose.ts';
export type { Break } from './diagnosis/probe-break.ts';
export { type ProbePath, type ProbeQuestion, probePath } from './diagnosis/probe-path.ts';
export type * from './finding.ts';
export { diagnosisInContext, findingInContext, isContextName, MAX_CONTEXT_LENGTH, PROBES_PASS } from './fixes/index.ts';
export type { Checkpoint } from './history/checkpoint.ts';
export { changesIn, type Difference, describedEntries, differencesIn } from './history/diff.ts';
export { advanceEpochs, type Epoch } from './history/epochs.ts';
export type { Fault } from './history/faults.ts';
export { type GateAnswer, gate } from './history/gate.ts';
export { mayBeWorse } from './history/partial-regressions.ts';
export { findRegressions, type HourSummary, REGRESSION_HISTORY_MS, summariseHour } from './history/performance.ts';
export { exposureTo, type Precedent } from './history/risks.ts';
export { extendSpans, type FindingSpan } from './history/spans.ts';
export { reviewUpgrades, type UpgradeEvidence, type UpgradeRecord, type UpgradeReview } from './history/upgrades.ts';
export { COMPONENTS } from './history/versions.ts';
export { DESCRIBED_FACTS } from './history/wording.ts';
export {
  type Evaluation,
  type EvaluationInput,
  evaluate,
  type IncidentMemory,
} from './incidents/evaluate.ts';
export { type Exception, withAcceptance } from './incidents/exceptions.ts';
export type { OpenIncident, Tracking, Transition } from './incidents/incident.ts';
export * from './incidents/inquiries.ts';
export { evaluateOverLimit, OVER_LIMIT_RULE } from './incidents/over-limit.ts';
export { describeTurn, type IncidentState, likelyCures, overallFinding } from './incidents/story.ts';
export { type Matrix, type MatrixCell, matrixOf, type PodFigures, podFiguresOf } from './loss/matrix.ts';
export { type Plan, planFor } from './plan/plan.ts';
export { type Roster, rosterOf } from './plan/roster.ts';
export {
  POLICY_PROTOCOLS,
  ReachError,
  type ReachOptions,
  type ReachPage,
  type ReachRow,
  reach,
} from './reach/index.ts';
export { RULE_GROUPS, ruleCatalogue } from './rules/catalogue.ts';
export type { Regression, RuleMetadata } from './rules/rule.ts';
export { studyNode } from './rules/study.ts';
export { compareText } from './view/index.ts';
export { type NodeSummary, nodeSummaries } from './view/summaries.ts';
export { DEFAULT_GRACE, type Grace } from './view/waits.ts';
export { describePacket } from './walk/describe.ts';
export { TraceError, type TraceProblem } from './walk/trace/error.ts';
export { TRACE_PROTOCOLS, type Trace, type TraceOptions, trace } from './walk/trace/trace.ts';
export type { Drop, Flow, Hop } from './walk/types.ts';
