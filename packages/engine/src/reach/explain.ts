// A decision in words.
import {
  type Applied,
  type Decision,
  type Direction,
  matchesPeer,
  type Outcome,
  peerOf,
  subjectOf,
  type Traffic,
  type Verdict,
} from '../policy/index.ts';
import { distinct, listOf } from '../view/index.ts';

const MISSES_SHOWN = 10;

/** What the policies at one end make of a connection. */
export interface Side {
  direction: Direction;
  verdict: Verdict;
  /** Those that decide, as `KIND NAMESPACE/NAME`. Empty where no policy has a say. */
  policies: string[];
  /** One sentence. */
  reason: string;
  /** Where no rule admits the traffic: a sentence on why each does not. */
  misses?: string[];
}

export function portName({ protocol, port }: Pick<Traffic, 'protocol' | 'port'>): string {
  return `${protocol.toUpperCase()}${port === undefined ? '' : ` ${port}`}`;
}

function refsOf(outcome: Outcome): string[] {
  if (outcome.by === 'rule') return [outcome.policy.ref];
  return outcome.by === 'isolation' ? outcome.isolating.map(({ policy }) => policy.ref) : [];
}

function isolationIn(
  isolating: readonly Applied[],
  traffic: Traffic,
  direction: Direction,
): Pick<Side, 'reason' | 'misses'> {
  const [subject, peer, port] = [subjectOf(traffic, direction), peerOf(traffic, direction), portName(traffic)];
  const refs = distinct(isolating.map(({ policy }) => policy.ref));
  const rules = isolating.flatMap(({ policy, stance }) =>
    stance.rules
      .filter(({ action }) => action !== 'deny')
      .map((rule) => ({
        name: `${rule.path} of ${policy.ref}`,
        fitsPeer: matchesPeer(rule, peer, traffic) !== false,
        fitsPort: rule.port?.(traffic) !== false,
      })),
  );
  const misses = rules.slice(0, MISSES_SHOWN).map(({ name, fitsPeer, fitsPort }) => {
    if (fitsPeer) return `${name} admits ${peer.name}, but not on ${port}.`;
    return fitsPort
      ? `${name} admits ${port}, but not ${peer.name}.`
      : `${name} admits neither ${peer.name} nor ${port}.`;
  });
  const toward = direction === 'ingress' ? 'from' : 'to';
  const unmatched = rules.some(({ fitsPeer }) => fitsPeer)
    ? `the rules that admit traffic ${toward} ${peer.name} are for other ports than ${port}`
    : `no rule admits traffic ${toward} ${peer.name}`;
  const why = rules.length === 0 ? `${refs.length > 1 ? 'have' : 'has'} no rule that admits any` : unmatched;
  const isolates = `${listOf(refs)} isolate${refs.length > 1 ? '' : 's'} ${subject.name} for ${direction}`;
  return { reason: `${isolates}${rules.length === 0 ? '' : ','} and ${why}.`, ...(misses.length > 0 && { misses }) };
}

function wordsFor(
  outcome: Outcome,
  { direction, passes }: Decision,
  traffic: Traffic,
): Pick<Side, 'reason' | 'misses'> {
  const [subject, peer] = [subjectOf(traffic, direction), peerOf(traffic, direction)];
  if (outcome.by === 'isolation') return isolationIn(outcome.isolating, traffic, direction);
  if (outcome.by === 'rule') {
    const verb = outcome.verdict === 'allowed' ? 'admits' : 'denies';
    const way = direction === 'ingress' ? `ingress to ${subject.name} from` : `egress from ${subject.name} to`;
    return {
      reason: `${outcome.policy.ref} ${verb} ${way} ${peer.name} on ${portName(traffic)}, by its rule ${outcome.rule.path}.`,
    };
  }
  if (outcome.by === 'own-node') return { reason: 'A node may always reach its own pods.' };
  if (subject.kind === 'outside')
    return { reason: `No policy applies to ${subject.name}, which is outside the cluster.` };
  if (subject.kind === 'node') return { reason: `No policy isolates ${subject.name}, which is on the host's network.` };
  const passed = passes[0] ? `${passes[0].policy.ref} passes it on, and no later` : 'No';
  return { reason: `${passed} policy isolates ${subject.name} for ${direction}.` };
}

function doubtIn({ direction, outcomes, passes }: Decision): string {
  const doubtful = [
    ...outcomes.map((outcome) => ({
      doubt: outcome.doubt,
      refs: refsOf(outcome),
      verb: outcome.verdict === 'allowed' ? 'admit' : 'deny',
    })),
    ...passes.map(({ doubt, policy }) => ({ doubt, refs: [policy.ref], verb: 'pass on' })),
  ].find(({ doubt }) => doubt);
  const who = listOf(distinct(doubtful?.refs ?? [])) || 'A policy';
  return `${who} may ${doubtful?.verb} this ${direction}: ${doubtful?.doubt?.doubt}.`;
}

export function explain(decision: Decision, traffic: Traffic): Side {
  const { direction, verdict, outcomes, passes } = decision;
  const certain = outcomes.find(({ doubt }) => !doubt) ?? outcomes[0];
  if (verdict === 'unknown' || !certain) {
    const policies = distinct([...outcomes.flatMap(refsOf), ...passes.map(({ policy }) => policy.ref)]);
    return { direction, verdict, policies, reason: doubtIn(decision) };
  }
  return { direction, verdict, policies: distinct(refsOf(certain)), ...wordsFor(certain, decision, traffic) };
}
