import type { FixStep } from '../../finding.ts';
import { elsewhere, NO_DISRUPTION } from '../../fixes/index.ts';
import { NOBODY, type PolicySet } from '../../policy/index.ts';
import {
  type Connection,
  deniedLookUp,
  dnsServers,
  judge,
  type Party,
  policiesOf,
  remediesFor,
  workloadParty,
  workloadsByName,
} from '../../reach/index.ts';
import { type ClusterView, compareText, listOf, memoize } from '../../view/index.ts';
import type { Clue, Description, Rule, Some } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { applyStep } from './admit.ts';

/** Each needs a policy of its own. More are not read, and `podpath reach` gives the rest. */
const MOST_SHOWN = 3;

interface CutOff extends Clue {
  workload: string;
}

/** A workload that may send nowhere is meant to be cut off, and needs no names. */
function maySendToOthers({ ends }: Party, policies: PolicySet): boolean {
  return ends.some((end) => {
    const stances = policies.tiersFor(end, 'egress').flatMap((tier) => tier.map(({ stance }) => stance));
    const rules = stances.flatMap((stance) => stance.rules.filter(({ peer }) => peer !== NOBODY));
    const decisive = rules.find(({ action, peer, port }) => action !== 'deny' || (!peer && !port));
    return decisive ? decisive.action !== 'deny' : stances.length > 0 && !stances.some(({ isolates }) => isolates);
  });
}

function lookUpOf(view: ClusterView, policies: PolicySet, workload: string): Connection | undefined {
  const party = workloadParty(view, workloadsByName(view).get(workload) ?? []);
  return maySendToOthers(party, policies) ? deniedLookUp(view, party, policies) : undefined;
}

const lastAnswer = memoize((_policies: PolicySet) => ({ inputs: [] as unknown[], workloads: [] as string[] }));

/** It judges every workload, so the answer is kept until something changes that it rests on. */
function cutOffFromDns(view: ClusterView, policies: PolicySet): string[] {
  const servers = dnsServers(view).map(({ party, port }) => [
    port,
    party.ends.map(({ name, addresses }) => [name, addresses]),
  ]);
  const inputs = [
    view.entries('workloads'),
    view.entries('namespaces'),
    view.entries('services'),
    JSON.stringify(servers),
  ];
  const last = lastAnswer(policies);
  if (inputs.some((input, index) => input !== last.inputs[index])) {
    last.inputs = inputs;
    last.workloads = [...workloadsByName(view).keys()]
      .filter((name) => lookUpOf(view, policies, name))
      .sort(compareText);
  }
  return last.workloads;
}

function stepsFor(view: ClusterView, lookUp: Connection, policies: PolicySet): FixStep[] {
  const { name } = lookUp.from;
  const remedy = remediesFor(view, lookUp, policies).find(({ direction }) => direction === 'egress');
  if (!remedy) return [];
  const step = { purpose: 'lasting', disruption: NO_DISRUPTION, verify: `${name} can look up names.` } as const;
  if (!remedy.policy) return [elsewhere({ ...step, title: `For ${name}: ${remedy.text.replace(/\.$/, '')}` })];
  return [{ ...applyStep(`Let ${name} ask DNS`, remedy.policy), purpose: step.purpose, verify: step.verify }];
}

function describe(view: ClusterView, policies: PolicySet, found: Some<CutOff>): Description {
  const names = found.map(({ workload }) => workload);
  const shown = names.slice(0, MOST_SHOWN).flatMap((name) => lookUpOf(view, policies, name) ?? []);
  return {
    seenIn: { cluster: ['policies'] },
    summary: `Policies let ${listOf(names)} send to others, but not to the cluster's DNS.`,
    harm: 'Their connections by name fail, and those by address work.',
    evidence: shown.map((lookUp) => ({ text: judge(view, lookUp, policies).egress.reason })),
    fix: shown.flatMap((lookUp) => stepsFor(view, lookUp, policies)),
  };
}

export const policyBlocksDns: Rule = {
  id: 'policy-blocks-dns',
  title: 'A workload may send to others, but not to DNS',
  group: 'policy',
  firesWhen:
    "A workload's egress policies admit some traffic, and deny UDP to the cluster's DNS. It may use only addresses, so this is `info`.",
  lookAlikes: [
    'A workload that may send nowhere at all.',
    'One that may reach the DNS cache on its node.',
    'A rule for DNS that podpath cannot judge, such as one for some names only.',
  ],
  remedy: 'Add an egress rule for DNS.',
  needs: { cluster: ['policies', 'workloads', 'services'] },
  uses: { cluster: ['namespaces'] },
  causedByUpgradeOf: [],
  check({ view }) {
    const policies = policiesOf(view);
    if (!policies || policies.isEmpty) return [];
    const found = cutOffFromDns(view, policies).map((workload): CutOff => ({ workload, explains: [], effect: 'none' }));
    return caseOf(found, (clues) => describe(view, policies, clues));
  },
};
