import type { PolicySet } from '../../policy/index.ts';
import { judge, policiesOf, portName, workloadParty, workloadsByName } from '../../reach/index.ts';
import {
  type ClusterView,
  changedAt,
  distinct,
  dnsNodes,
  groupBy,
  isProbePod,
  listOf,
  meaningOf,
  type Probe,
  WAITS,
} from '../../view/index.ts';
import type { Clue, Description, Rule, Some } from '../rule.ts';
import { caseOf, crossesNodes } from '../suspects.ts';
import { admitting } from './admit.ts';
import { isOwnPolicy } from './probe-connections.ts';
import { type Denial, examplesOf, policyDropsAt, policyVerdictOn } from './probe-verdicts.ts';

interface Denied extends Clue {
  probe: Probe;
  denials: Denial[];
  /** Those to blame, as `KIND NAMESPACE/NAME`. */
  policies: string[];
}

const MOST_WITNESSES = 8;
const MOST_APPLICATIONS = 50;
const MOST_SHOWN = 5;
const GUESSED = 'Ask `podpath reach` about the very address and port that the probe used, which no fact shows.';

/** The chart's policy isolates the probe pods as well, but it is to blame only where no other policy is. */
function blamed(denials: readonly Denial[]): string[] {
  const all = distinct(denials.flatMap(({ judgement }) => judgement.policies));
  const others = all.filter((ref) => !isOwnPolicy(ref));
  return others.length > 0 ? others : all;
}

function clueOf(view: ClusterView, probe: Probe): Denied[] {
  const { denials } = policyVerdictOn(view, probe);
  const doubt = denials.every(({ leg }) => leg.isGuess) ? GUESSED : undefined;
  return denials.length > 0 ? [{ probe, denials, policies: blamed(denials), explains: [probe], doubt }] : [];
}

/**
 * Probes pass that the same policies deny, so those are not enforced as podpath reads them, and the failures have another
 * cause. Just after a change, passing results may merely be older than the policy.
 */
function isOverruled(view: ClusterView, alike: Some<Denied>): boolean {
  const [{ probe, policies }] = alike;
  const isRecent = !view.state.timeless && view.state.at - changedAt(view.state.cluster?.facts.policies) < WAITS.stale;
  if (isRecent || meaningOf(probe).isBalanced) return false;
  const isWitness = (other: Probe): boolean =>
    other.ok &&
    other.kind === probe.kind &&
    crossesNodes(other) === crossesNodes(probe) &&
    clueOf(view, other)[0]?.policies.join() === policies.join();
  const senders = view.nodes.slice(0, MOST_WITNESSES).map(({ name }) => name);
  const passing = senders.flatMap((name) => view.probes.from(name).filter(isWitness));
  return passing.length > alike.filter((clue) => senders.includes(clue.probe.from)).length;
}

/** Clues that share a policy have one cause. */
function byCause(clues: readonly Denied[]): Denied[][] {
  let causes: { policies: Set<string>; clues: Denied[] }[] = [];
  for (const alike of groupBy(clues, ({ policies }) => policies.join()).values()) {
    const own = alike[0]?.policies ?? [];
    const joined = causes.filter(({ policies }) => own.some((ref) => policies.has(ref)));
    const policies = new Set([...own, ...joined.flatMap((cause) => [...cause.policies])]);
    causes = [
      ...causes.filter((cause) => !joined.includes(cause)),
      { policies, clues: [...joined.flatMap((cause) => cause.clues), ...alike] },
    ];
  }
  return causes.map((cause) => cause.clues);
}

/** Every pod needs DNS. Whether an application needs any other denied connection is not known. */
function applicationsWithoutDns(view: ClusterView, clues: readonly Denied[]): { names: string[]; isForAll: boolean } {
  const denials = clues.flatMap((clue) => clue.denials);
  const query = denials.find(({ leg }) => leg.isLookUp);
  const isForAll = denials.some(({ leg }) => leg.isForAll);
  if (!query) return { names: [], isForAll };
  const { leg, judgement } = query;
  const applications = [...workloadsByName(view)]
    .filter(([name, [first]]) => name !== leg.to.name && first && !first.hostNetwork && !isProbePod(first))
    .slice(0, MOST_APPLICATIONS);
  const isCutOff = ([, workloads]: (typeof applications)[number]): boolean => {
    const { verdict, policies } = judge(view, { ...leg, from: workloadParty(view, workloads) });
    return verdict === 'denied' && policies.some((ref) => judgement.policies.includes(ref));
  };
  const names = applications.filter(isCutOff).map(([name]) => name);
  // With no application to ask about, a DNS pod that shuts the probes out is taken to shut others out too.
  return { names, isForAll: isForAll || (applications.length === 0 && judgement.ingress.verdict === 'denied') };
}

function describe(view: ClusterView, policySet: PolicySet, clues: Some<Denied>): Description {
  const policies = distinct(clues.flatMap((clue) => clue.policies));
  const all = clues.flatMap((clue) => clue.denials);
  const denials = examplesOf(all);
  const targets = [...groupBy(denials, ({ leg }) => leg.to.name)].map(
    ([name, own]) => `${listOf(distinct(own.map(({ leg }) => portName(leg))))} to ${name}`,
  );
  const { names, isForAll } = applicationsWithoutDns(view, clues);
  const hurtsApplications = isForAll || names.length > 0;
  const ends = distinct(all.flatMap(({ leg }) => [leg.to, leg.from].map(({ ends: [end] }) => end?.node)));
  return {
    seenIn: { cluster: ['policies'] },
    severity: hurtsApplications ? 'critical' : 'warning',
    isByPolicy: true,
    nodes: [],
    sufferers: hurtsApplications ? dnsNodes(view) : [],
    summary: `${listOf(policies)} ${policies.length > 1 ? 'deny' : 'denies'} ${listOf(targets)}.`,
    harm: hurtsApplications
      ? "Applications' look-ups fail too."
      : "Only podpath's own probes are known to be stopped, so it cannot see faults on their paths.",
    evidence: [
      ...denials.slice(0, MOST_SHOWN).map(({ judgement }) => ({ text: judgement.reason })),
      ...(names.length > 0 ? [{ text: `The same holds for ${listOf(names)}.` }] : []),
      ...policyDropsAt(view, ends),
    ],
    fix: admitting(view, denials, policySet, hurtsApplications),
  };
}

export const networkPolicyDrop: Rule = {
  id: 'network-policy-drop',
  title: 'A network policy denies a probed path',
  group: 'policy',
  firesWhen:
    "Probes fail, and the cluster's policy objects deny their connections. It is critical if applications lose DNS by the same policy, and a warning if only podpath's own probes are known to be stopped.",
  lookAlikes: [
    'A policy that denies what nobody probes.',
    'A policy that nothing enforces, or that most of the probes it denies get past.',
  ],
  remedy: 'The finding names the policy and the direction, and gives the narrowest change that admits the path.',
  needs: { cluster: ['policies'] },
  uses: { cluster: ['workloads', 'namespaces'] },
  causedByUpgradeOf: [],
  check({ view, unclaimed }) {
    const policySet = unclaimed.length > 0 && policiesOf(view);
    if (!policySet) return [];
    const denied = unclaimed.flatMap((probe) => clueOf(view, probe));
    const alike = groupBy(denied, ({ probe, policies }) => `${probe.kind} ${crossesNodes(probe)} ${policies}`);
    const clues = [...alike.values()].filter((own) => !isOverruled(view, own as Some<Denied>)).flat();
    return byCause(clues).flatMap((own) => caseOf(own, (found) => describe(view, policySet, found)));
  },
};
