import type { ClusterState } from '@podpath/snapshot/wire';
import type { Diagnosis, Upgrade } from '../finding.ts';
import { ClusterView, distinct, listOf } from '../view/index.ts';
import type { Fault } from './faults.ts';
import { churningNodesIn, excusedNodesIn, probeJudge } from './outcomes.ts';
import { worseThanBefore } from './partial-regressions.ts';
import { describeUpgrade, type UpgradeRecord } from './upgrades.ts';

export interface GateInput {
  /** The cluster now, and its latest diagnosis. */
  state: ClusterState;
  diagnosis: Diagnosis;
  upgrades: readonly UpgradeRecord[];
  faults: readonly Fault[];
  since: number;
  /** The cluster at `since`. It is needed only where `mayBeWorse`. */
  before?: ClusterState;
  node?: string;
  /** Only reports made after this count as passing. A script that has just finished its work gives the present. */
  probedAfter?: number;
}

export interface GateAnswer {
  verdict: 'clean' | 'regressed' | 'cannot-tell';
  reason: string;
  /** Asking again soon may give another answer. */
  pending: boolean;
  /** The nodes whose probe results are awaited. */
  waitingFor: string[];
  upgrades: Upgrade[];
}

type Ruling = Pick<GateAnswer, 'verdict' | 'reason'> & Partial<GateAnswer>;

/** These say only that the node has not been heard from, which is no verdict on it. */
const SILENCE_RULES = ['reporter-silent', 'node-down'];

function cannotTell(reason: string): Ruling {
  return { verdict: 'cannot-tell', reason };
}

function notYet(reason: string, waitingFor: string[] = []): Ruling {
  return { ...cannotTell(reason), pending: true, waitingFor };
}

/**
 * Those of the nodes at which a probe fails, whoever is at fault. A probe to a machine that is down, coming or going says
 * nothing of its other end.
 */
function nodesWithFailures(view: ClusterView, diagnosis: Diagnosis, names: readonly string[]): string[] {
  const churning = churningNodesIn(diagnosis);
  const isAway = (name: string): boolean => churning.has(name) || !view.node(name)?.fresh;
  const failing = new Set(
    view.probes.faults.flatMap(({ from, to = from }) => (isAway(from) || isAway(to) ? [] : [from, to])),
  );
  return names.filter((name) => failing.has(name));
}

/** Stale data is never clean: the nodes must be passing now, whatever they did before. */
function ruleOnPresent(input: GateInput, names: readonly string[], cleanReason: string): Ruling {
  const { state, diagnosis, since, probedAfter = since } = input;
  const view = new ClusterView(state);
  const nodes = names.flatMap((name) => view.node(name) ?? []);
  const worse = input.before && worseThanBefore(view, input.before, nodes);
  if (worse) return { verdict: 'regressed', reason: worse };
  const findings = diagnosis.findings.filter(({ accepted }) => !accepted);
  const critical = findings.find(({ severity }) => severity === 'critical');
  if (critical)
    return cannotTell(`A critical finding that this change does not explain hides its effect: ${critical.summary}`);

  const judge = probeJudge(view, diagnosis);
  const after = state.timeless ? since : Math.max(since, probedAfter);
  const failed = nodes.filter((node) => judge(node, after, since) === 'failed').map(({ name }) => name);
  if (failed.length > 0) return cannotTell(`A finding that this change does not explain names ${listOf(failed)}.`);
  const waiting = nodes.filter((node) => judge(node, after, since) === 'waiting').map(({ name }) => name);
  if (waiting.length > 0) return notYet(`Not enough fresh, passing probe results from ${listOf(waiting)}.`, waiting);
  const failing = state.timeless ? [] : nodesWithFailures(view, diagnosis, names);
  const isFailing = new Set(failing);
  const explanation = findings.find(
    ({ rule, impact }) =>
      !SILENCE_RULES.includes(rule) && impact.failingPaths > 0 && impact.nodes.some((name) => isFailing.has(name)),
  );
  if (explanation)
    return cannotTell(
      `Probes fail at ${listOf(failing)}, because of a finding that this change does not explain: ${explanation.summary}`,
    );
  // A new failure at an excused node makes the status unknown until it is judged, and that is caught below.
  const excused = excusedNodesIn(diagnosis);
  const unjudged = failing.filter((name) => !excused.has(name));
  if (unjudged.length > 0) return notYet(`Probes fail at ${listOf(unjudged)}, and have yet to be judged.`, unjudged);
  if (state.cluster && !view.clusterFresh)
    return notYet('The cluster reporter is silent, so versions may have changed unseen.');
  if (diagnosis.status === 'unknown') return notYet("The cluster's health is not known at the moment.");
  return { verdict: 'clean', reason: cleanReason };
}

function ruleOnNode(input: GateInput, node: string, judged: readonly UpgradeRecord[]): Ruling {
  const { faults, since, state } = input;
  const fault = faults.find(
    ({ rule, onsets, resolvedAt }) =>
      resolvedAt === undefined &&
      !SILENCE_RULES.includes(rule) &&
      onsets.some(([name, onset]) => name === node && onset >= since),
  );
  if (fault) return { verdict: 'regressed', reason: `${fault.rule} began on ${node} after the given time.` };
  if (!new ClusterView(state).node(node)) return notYet(`The cluster has no node ${node}.`, [node]);
  const present = ruleOnPresent(input, [node], `${node} has reported since, and its probes pass.`);
  const isAwaited = present.verdict === 'clean' && judged.some(({ awaiting }) => awaiting.includes(node));
  return isAwaited ? notYet(`Waiting for the first probe results of ${node}.`, [node]) : present;
}

function ruleOnUpgrades(input: GateInput, judged: readonly UpgradeRecord[]): Ruling {
  if (judged.length === 0) return notYet('No version has changed since the given time. To judge one node, name it.');
  const awaiting = distinct(judged.flatMap((entry) => entry.awaiting));
  if (awaiting.length > 0) return notYet(`Waiting for the first probe results of ${listOf(awaiting)}.`, awaiting);
  const changed = distinct(judged.flatMap(({ upgrade }) => upgrade.nodes));
  const described = judged.map(({ upgrade }) => describeUpgrade(upgrade)).join('; ');
  const present = ruleOnPresent(input, changed, `Every changed node passes its probes after ${described}.`);
  const doubtful = judged.find(({ upgrade }) => upgrade.verdict === 'unknown');
  if (present.verdict !== 'clean' || !doubtful) return present;
  return cannotTell(`The evidence neither clears nor blames ${describeUpgrade(doubtful.upgrade)}.`);
}

/** May a rollout go on? */
export function gate(input: GateInput): GateAnswer {
  const { since, node } = input;
  const judged = input.upgrades.filter(
    ({ upgrade, lastChangeAt }) => lastChangeAt >= since && (node === undefined || upgrade.nodes.includes(node)),
  );
  const upgrades = judged.map(({ upgrade }) => upgrade);
  const answer = (ruling: Ruling): GateAnswer => ({ pending: false, waitingFor: [], upgrades, ...ruling });
  if (node !== undefined) return answer(ruleOnNode(input, node, judged));
  const isAccepted = (rule: string): boolean => {
    const findings = input.diagnosis.findings.filter((finding) => finding.rule === rule && finding.severity !== 'info');
    return findings.length > 0 && findings.every(({ accepted }) => accepted);
  };
  const regressed = judged.find(
    ({ upgrade, broke }) => upgrade.verdict === 'regressed' && !(broke.length > 0 && broke.every(isAccepted)),
  );
  if (!regressed) return answer(ruleOnUpgrades(input, judged));
  const { upgrade, broke } = regressed;
  const reason = `${describeUpgrade(upgrade)} on ${listOf(upgrade.nodes)} caused ${listOf(broke)}.`;
  return answer({ verdict: 'regressed', reason });
}
