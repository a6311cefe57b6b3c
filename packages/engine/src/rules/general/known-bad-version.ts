import { type ClusterView, groupBy, listOf, type Probe } from '../../view/index.ts';
import type { Cause, Rule } from '../rule.ts';
import { oneCause, podPathHolds, podsReachPeers, type Some, sentBy, touching } from '../suspects.ts';
import { type BadVersion, badVersionsIn, cureOf, describeVersion } from './versions.ts';

/** The failing probes that are this version's symptom on its node. */
function symptomOf(view: ClusterView, { entry, node }: BadVersion, failing: readonly Probe[]): Probe[] {
  if (entry.seenIn && node.has(entry.seenIn)) return [];
  if (entry.fails.includes('pod')) {
    return touching(failing, node.name, entry.fails).filter(({ family }) => !podsReachPeers(view, node.name, family));
  }
  return sentBy(failing, node.name, entry.fails).filter((probe) => podPathHolds(view, probe));
}

function describe(view: ClusterView, found: Some<BadVersion>, explains: readonly Probe[]): Cause {
  const [{ entry }] = found;
  const nodes = found.map(({ node }) => node.name);
  const shows = explains.length > 0;
  const isInferred = found.some(({ inferred }) => inferred);
  return {
    severity: shows ? 'critical' : 'info',
    // A version that matches proves nothing about the cause.
    confidence: shows && !isInferred ? 'likely' : 'possible',
    toConfirm: `${isInferred ? `Check the version of ${entry.component} itself. ` : ''}Try ${entry.good} on one node, and see whether the symptom goes.`,
    nodes,
    summary: `A version with a known fault runs on ${listOf(nodes)}. With ${entry.name}, ${entry.symptom}. ${shows ? 'The failing probes fit that, and nothing else explains them.' : 'No failing probe is put down to it.'}`,
    evidence: describeVersion(found),
    fix: cureOf(view, entry),
    explains,
  };
}

export const knownBadVersion: Rule = {
  id: 'known-bad-version',
  title: 'A version with a known network fault',
  group: 'general',
  firesWhen:
    "A listed version runs here. It is `info`, unless its symptom shows and nothing else explains it. A version inferred from the kubelet's is never `confirmed`.",
  lookAlikes: [
    'The same version without the setting or the OS that the fault needs.',
    'A fault that another rule sees in the state: the version then goes in its evidence, and the good one in its fix.',
  ],
  remedy: 'Move to the good version that the finding names.',
  needs: { cluster: ['nodes'] },
  causedByUpgradeOf: ['kubelet', 'kernel', 'os', 'cni', 'kube-proxy'],
  check({ view, unclaimed }): Cause[] {
    return [...groupBy(badVersionsIn(view), ({ entry }) => entry).values()].flatMap((found) => {
      const suffering = found.filter((one) => symptomOf(view, one, unclaimed).length > 0);
      const explains = suffering.flatMap((one) => symptomOf(view, one, unclaimed));
      return oneCause(suffering.length > 0 ? suffering : found, (some) => describe(view, some, explains));
    });
  },
};
