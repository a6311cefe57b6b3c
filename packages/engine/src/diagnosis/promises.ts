// What podpath's words promise, in one place. Every finding and every status is made here, so no rule can break these:
// - `confirmed` needs a mechanism that was seen, harm that shows, and nothing left in doubt.
// - A cause that only pods' probes show is not `confirmed` while a policy that was not read could fail the same probes.
// - A sentence that rules something out needs fresh facts of the very nodes that it clears.
// - A wrong setting that does no harm is only `info`.
// - `healthy` needs tables, passing probes, and every failing probe accounted for.
import type { Evidence, Finding, Status } from '../finding.ts';
import { mayBeDenied, policyDropsAt } from '../rules/policy/probe-verdicts.ts';
import type { Case, Clue, Description, Some, Statement } from '../rules/rule.ts';
import { evidenceOf, failuresOf, namesOf } from '../rules/suspects.ts';
import { type ClusterView, distinct, meaningOf, type Probe } from '../view/index.ts';
import { cautiously } from './caution.ts';
import { hasNodeFacts, isAtHand } from './facts.ts';

/** One cause, on however many nodes. */
export interface Cause
  extends Omit<Finding, 'rule' | 'impact' | 'docs'>,
    Pick<Description, 'harm' | 'sufferers' | 'needsRepair' | 'hasWaited' | 'isMeasured' | 'isByPolicy'> {
  /** The failing probes that it accounts for, without those that fail in their wake. */
  explains: readonly Probe[];
  about?: object;
  cites?: readonly object[];
}

const TRY_THE_TRAFFIC = 'Send the traffic that depends on it.';
const COLLECT_THE_PROOF = 'Collect what is listed as not checked, and diagnose again.';
const RULE_OUT_POLICIES =
  'A network policy could fail the same probes, and podpath could not rule that out. Collect the policies, or look at those that select these pods.';
const A_DEEPER_RULE_FAILED = 'A rule that could name a deeper cause has failed: see what was not checked.';

export function doesHarm({ explains, effect }: Clue): boolean {
  return effect === undefined ? explains.length > 0 : effect !== 'none';
}

function isUntested(clues: readonly Clue[]): boolean {
  return clues.every(({ explains, effect }) => effect === 'untested' && explains.length === 0);
}

function truthfulEvidence(view: ClusterView, statements: readonly Statement[]): Evidence[] {
  return statements.flatMap(({ clears, ...evidence }) => {
    if (!clears) return [evidence];
    const isShown = clears.nodes.every((name) => hasNodeFacts(view.node(name), { node: [...clears.by] }));
    return isShown && clears.nodes.length > 0 ? [evidence] : [];
  });
}

/** Facts show a mechanism whatever the policies say, and so do probes between hosts. Probes of pods do not. */
function mayBePolicy(view: ClusterView, clues: readonly Clue[], { seenIn }: Description): boolean {
  if (typeof seenIn !== 'object' || seenIn.node || seenIn.cluster) return false;
  const isOfHosts = seenIn.probes?.some((kind) => meaningOf({ kind }).target === 'host');
  return !isOfHosts && mayBeDenied(view, failuresOf(clues));
}

/** A datapath that counts drops by policy, where podpath could not judge the policies, points to a rival cause. */
function signsOfPolicy(view: ClusterView, failures: readonly Probe[]): Evidence[] {
  const counters = policyDropsAt(view, distinct(failures.flatMap(({ from, to }) => [to, from])));
  if (counters.length === 0 || !mayBeDenied(view, failures)) return [];
  return [{ text: 'A network policy that podpath could not read may be the cause instead.' }, ...counters];
}

/** Undefined when the cause is confirmed. */
function doubtAbout(
  view: ClusterView,
  clues: Some<Clue>,
  description: Description,
  nodes: string[],
): string | undefined {
  if (description.toConfirm) return description.toConfirm;
  if (clues.every(({ doubt }) => doubt)) return clues[0].doubt;
  if (isUntested(clues)) return TRY_THE_TRAFFIC;
  if (mayBePolicy(view, clues, description)) return RULE_OUT_POLICIES;
  return description.seenIn && isAtHand(view, description.seenIn, nodes) ? undefined : COLLECT_THE_PROOF;
}

/** The clues must all do harm, or all do none. `hasRivalFailed`: a deeper rule threw, so it was not ruled out. */
export function causeOf(view: ClusterView, found: Case, clues: Some<Clue>, hasRivalFailed: boolean): Cause {
  const description = found.describe(clues);
  const { summary, fix, harm, sufferers, needsRepair, alsoExplains = [] } = description;
  const nodes = description.nodes?.filter((name) => !view.node(name)?.settling) ?? namesOf(clues);
  const evidence = truthfulEvidence(view, description.evidence ?? evidenceOf(clues));
  const explains = distinct(clues.flatMap((clue) => clue.explains));
  if (!doesHarm(clues[0])) {
    return {
      severity: 'info',
      confidence: 'possible',
      nodes,
      summary: explains.length > 0 || description.isMeasured ? summary : `${summary} No probe shows any harm from it.`,
      evidence,
      toConfirm: description.toConfirm || TRY_THE_TRAFFIC,
      fix,
      explains,
      about: description.about,
    };
  }
  const toConfirm = doubtAbout(view, clues, description, nodes) ?? (hasRivalFailed ? A_DEEPER_RULE_FAILED : undefined);
  const allExplained = distinct([...explains, ...alsoExplains]);
  return {
    severity: description.severity ?? (allExplained.length > 0 ? 'critical' : 'warning'),
    confidence: toConfirm ? (description.confidence ?? 'likely') : 'confirmed',
    nodes,
    summary,
    evidence: toConfirm && !description.isByPolicy ? [...evidence, ...signsOfPolicy(view, explains)] : evidence,
    toConfirm,
    fix: toConfirm ? cautiously(fix, toConfirm) : fix,
    harm:
      harm ?? (isUntested(clues) ? 'By the collected state, traffic fails here. No probe has tried it.' : undefined),
    sufferers,
    needsRepair,
    hasWaited: description.hasWaited,
    isMeasured: description.isMeasured,
    isByPolicy: description.isByPolicy,
    explains: allExplained,
  };
}

/** Tables alone miss the fabric, and probes alone see only a few paths: health takes both. */
function hasEvidenceOfHealth(view: ClusterView): boolean {
  const hasTables = view.nodes.some((node) => node.has('routes') || node.has('hnsNetworks'));
  const crossesNodes = (from: string, to: string | undefined): boolean => to !== from || view.nodes.length === 1;
  const hasPassingProbes = view.nodes.some(({ name }) =>
    view.probes.from(name).some((probe) => probe.ok && probe.kind === 'pod' && crossesNodes(name, probe.to)),
  );
  // One silent node may be rebooting. When most are silent, the few that speak say too little of the cluster.
  const reporters = view.nodes.filter(({ source }) => source);
  const hearsEnough = 2 * reporters.filter(({ fresh }) => fresh).length >= reporters.length;
  return hasTables && hasPassingProbes && hearsEnough;
}

/** `hasLooseFailure`: a failing probe that matters is covered by no finding. */
export function statusOf(view: ClusterView, findings: readonly Finding[], hasLooseFailure: boolean): Status {
  const counted = findings.filter(({ accepted }) => !accepted);
  if (counted.some((finding) => finding.severity === 'critical')) return 'broken';
  if (counted.some((finding) => finding.severity === 'warning')) return 'degraded';
  return !hasLooseFailure && hasEvidenceOfHealth(view) ? 'healthy' : 'unknown';
}
