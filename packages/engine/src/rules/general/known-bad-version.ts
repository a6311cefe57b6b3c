import { cniOf } from '../../cni/index.ts';
import { type ClusterView, groupBy, listOf, type Probe } from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';
import type { Clue, Description, Rule, Some } from '../rule.ts';
import { caseOf, failuresOf, podPathHolds, podsReachPeers, sentBy, touching } from '../suspects.ts';
import { type BadVersion, badVersionsIn, cureOf, describeVersion } from './versions.ts';

/** The failing probes that are this version's symptom on its node. */
function symptomOf(view: ClusterView, { entry, node }: BadVersion, failing: readonly Probe[]): Probe[] {
  if (entry.seenIn && node.has(entry.seenIn)) return [];
  if (entry.fails.includes('pod')) {
    return touching(failing, node.name, entry.fails).filter(({ family }) => !podsReachPeers(view, node.name, family));
  }
  return sentBy(failing, node.name, entry.fails).filter((probe) => podPathHolds(view, probe));
}

/** The finding about the crashing agent names this version, and an `info` beside it would deny the harm. */
function showsAsCrash(view: ClusterView, { entry, node }: BadVersion): boolean {
  const pods = entry.showsAs.includes('cni-agent-down') ? cniOf(view).agentPodsOn(node.name) : undefined;
  return pods?.some((pod) => troubleOf(pod) === 'crashing') ?? false;
}

function describe(view: ClusterView, clues: Some<Clue & { version: BadVersion }>): Description {
  const found = clues.map(({ version }) => version);
  const { entry } = clues[0].version;
  const nodes = found.map(({ node }) => node.name);
  const shows = failuresOf(clues).length > 0;
  const isInferred = found.some(({ inferred }) => inferred);
  return {
    // A version that matches proves nothing about the cause.
    confidence: isInferred ? 'possible' : 'likely',
    toConfirm: `${isInferred ? `Check the version of ${entry.component} itself. ` : ''}Try ${entry.good} on one node, and see whether the symptom goes.`,
    nodes,
    about: entry,
    summary: `A version with a known fault runs on ${listOf(nodes)}. With ${entry.name}, ${entry.symptom}.${shows ? ' The failing probes fit that, and nothing else explains them.' : ''}`,
    evidence: describeVersion(found),
    fix: cureOf(view, entry),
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
  needs: {},
  uses: { cluster: ['nodes'] },
  causedByUpgradeOf: ['kubelet', 'kernel', 'os', 'cni', 'kube-proxy'],
  check({ view, unclaimed }) {
    return [...groupBy(badVersionsIn(view), ({ entry }) => entry).values()].flatMap((found) => {
      const clues = found.map((version) => ({
        version,
        node: version.node.name,
        explains: symptomOf(view, version, unclaimed),
      }));
      const suffering = clues.filter(({ explains }) => explains.length > 0);
      if (suffering.length === 0 && found.some((version) => showsAsCrash(view, version))) return [];
      return caseOf(suffering.length > 0 ? suffering : clues, (some) => describe(view, some));
    });
  },
};
