// What the policies at one end do with a connection. A rule that may or may not match is followed both ways, so the
// result is every outcome that is possible. The verdict is unknown only if they disagree.
import { both, type Doubt, type Match } from './match.ts';
import { areOnOneNode, type Direction, type End, type Policy, type PolicyRule, type Traffic } from './model.ts';
import type { Applied, PolicySet } from './policy-set.ts';

export type Verdict = 'allowed' | 'denied' | 'unknown';

export type Outcome = { verdict: 'allowed' | 'denied'; doubt?: Doubt } & (
  | { by: 'rule'; policy: Policy; rule: PolicyRule }
  | { by: 'isolation'; isolating: Applied[] }
  | { by: 'default' | 'own-node' }
);

export interface Decision {
  direction: Direction;
  verdict: Verdict;
  outcomes: Outcome[];
  /** The rules that handed it on to a later tier, or may have. */
  passes: { policy: Policy; rule: PolicyRule; doubt?: Doubt }[];
}

export function subjectOf(traffic: Traffic, direction: Direction): End {
  return direction === 'ingress' ? traffic.to : traffic.from;
}

export function peerOf(traffic: Traffic, direction: Direction): End {
  return direction === 'ingress' ? traffic.from : traffic.to;
}

function unseen({ name }: End): Doubt {
  return { doubt: `the labels of ${name} were not collected` };
}

export function matchesPeer({ peer: test }: PolicyRule, peer: End, traffic: Traffic): Match {
  if (!test) return true;
  const match = test(peer, traffic);
  return peer.kind === 'unseen' && match !== true ? unseen(peer) : match;
}

/** Notes each rule of a policy that may match. Returns whether one matches for sure, given that the policy applies. */
function follow(applied: Applied, applies: true | Doubt, traffic: Traffic, decision: Decision): boolean {
  const { policy, stance } = applied;
  const peer = peerOf(traffic, decision.direction);
  for (const rule of stance.rules) {
    const onPort = rule.port?.(traffic) ?? true;
    const match = onPort && both(matchesPeer(rule, peer, traffic), onPort);
    if (match === false) continue;
    const certainty = both(match, applies);
    const doubt = typeof certainty === 'object' ? certainty : undefined;
    if (rule.action === 'pass') decision.passes.push({ policy, rule, doubt });
    else
      decision.outcomes.push({
        verdict: rule.action === 'allow' ? 'allowed' : 'denied',
        by: 'rule',
        policy,
        rule,
        doubt,
      });
    if (match === true) return true;
  }
  return false;
}

/** Returns whether the traffic may go on to the next tier. */
function crossTier(tier: readonly Applied[], traffic: Traffic, decision: Decision): boolean {
  const passesBefore = decision.passes.length;
  const isolating: Applied[] = [];
  let decider: Policy | undefined;
  for (const applied of tier) {
    const { policy, stance, selects } = applied;
    if (decider && !(policy.tier.tiesAreOpen && policy.order === decider.order)) break;
    const tie = decider && { doubt: `it has the same priority as ${decider.ref}, so either may come first` };
    const matches = follow(applied, tie ?? selects, traffic, decision);
    if (matches && selects === true) decider ??= policy;
    if (!matches && stance.isolates) isolating.push(applied);
  }
  const mayPass = decision.passes.length > passesBefore;
  if (decider) return mayPass;
  const certain = isolating.filter(({ selects }) => selects === true);
  if (certain.length > 0) {
    decision.outcomes.push({ verdict: 'denied', by: 'isolation', isolating: certain });
    return mayPass;
  }
  const doubt = isolating[0]?.selects;
  if (typeof doubt === 'object') decision.outcomes.push({ verdict: 'denied', by: 'isolation', isolating, doubt });
  return true;
}

function exemption(policies: PolicySet, traffic: Traffic, direction: Direction): Outcome | undefined {
  const { from, to } = traffic;
  const isFromOwnNode = direction === 'ingress' && from.kind === 'node' && areOnOneNode(traffic);
  return isFromOwnNode && (to.kind === 'node' || !policies.enforcer.filtersOwnNode)
    ? { verdict: 'allowed', by: 'own-node' }
    : undefined;
}

export function decide(policies: PolicySet, traffic: Traffic, direction: Direction): Decision {
  const decision: Decision = { direction, verdict: 'allowed', outcomes: [], passes: [] };
  const { outcomes } = decision;
  const subject = subjectOf(traffic, direction);
  const exempt = exemption(policies, traffic, direction);
  if (exempt) return { ...decision, outcomes: [exempt] };

  if (subject.kind === 'unseen' && !policies.isEmpty) {
    outcomes.push({ verdict: 'denied', by: 'isolation', isolating: [], doubt: unseen(subject) });
  }
  const isUndecided = policies.tiersFor(subject, direction).every((tier) => crossTier(tier, traffic, decision));
  if (isUndecided) outcomes.push({ verdict: 'allowed', by: 'default' });
  const [first] = outcomes;
  decision.verdict = first && outcomes.every(({ verdict }) => verdict === first.verdict) ? first.verdict : 'unknown';
  return decision;
}
