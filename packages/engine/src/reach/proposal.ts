// What proposed policies could change, so that only those connections need judging twice.
import type { KubePolicy } from '@podpath/snapshot/wire';
import { type Direction, isRelatedObject, type Policy, type PolicySet, refOf } from '../policy/index.ts';
import type { ClusterView } from '../view/index.ts';
import { type Party, workloadParty, workloadsByName } from './parties.ts';

export interface Proposal {
  after: PolicySet;
  /** Whether a policy that is added, changed or replaced has a say at this party. */
  touches(party: Party, direction: Direction): boolean;
  notes: string[];
}

function policiesOnlyIn(set: PolicySet, other: PolicySet): Policy[] {
  return [...set.readings].flatMap(([source, reading]) =>
    !other.readings.has(source) && Array.isArray(reading) ? reading : [],
  );
}

function selectsAny(policy: Policy, { ends }: Party): boolean {
  const isInScope = (end: Party['ends'][number]): boolean =>
    policy.namespace === undefined || (end.kind === 'pod' && end.identity.namespace === policy.namespace);
  return ends.some((end) => end.kind === 'unseen' || (isInScope(end) && policy.selects(end) !== false));
}

/** A proposal that changes nothing may be a mistake, which an empty answer would hide. */
function idlePolicies(view: ClusterView, proposed: readonly KubePolicy[], after: PolicySet): string[] {
  const parties = [...workloadsByName(view).values()].map((workloads) => workloadParty(view, workloads));
  return proposed.flatMap((source) => {
    const reading = after.readings.get(source);
    if (!reading) return [];
    if (!Array.isArray(reading)) return `${refOf(source)} would have no effect: ${reading.unenforced}.`;
    const selects = reading.some((policy) => parties.some((party) => selectsAny(policy, party)));
    return selects ? [] : `${refOf(source)} selects no workload.`;
  });
}

export function propose(view: ClusterView, before: PolicySet, proposed: readonly KubePolicy[]): Proposal {
  const after = before.with(proposed);
  const changed = [...policiesOnlyIn(after, before), ...policiesOnlyIn(before, after)];
  // A tier or a set of addresses can change what any policy means.
  const touchesAll = proposed.some(isRelatedObject);
  return {
    after,
    touches: (party, direction) =>
      touchesAll || changed.some((policy) => policy[direction] && selectsAny(policy, party)),
    notes: idlePolicies(view, proposed, after),
  };
}
