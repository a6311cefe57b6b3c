import { type ClusterView, dnsPods, type Probe } from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';
import type { Case, Rule, RuleContext } from '../rule.ts';
import { caseOf, caseOfProbes } from '../suspects.ts';
import { dnsFailures, sendersOf } from './dns.ts';
import { asksCache } from './dns-cache.ts';
import { cacheCases, isCacheDead } from './dns-cache-down.ts';
import { describeServers, isUnwell, lacksEndpoints } from './dns-servers-down.ts';
import { describeUpstream, isExplainedBySettings } from './dns-upstream-down.ts';
import { searchDomainCases } from './search-domains.ts';

/** No probe tried DNS, and none of its pods serves. */
function isDownUntested(view: ClusterView): boolean {
  const pods = dnsPods(view) ?? [];
  const allCrash = pods.length > 0 && pods.every((pod) => troubleOf(pod) === 'crashing');
  return allCrash && !view.nodes.some((node) => node.entries('probes')?.some(({ kind }) => kind === 'dns'));
}

/** Where the servers answer at their own addresses, a failure of the service address is not theirs. */
function blamesServers(view: ClusterView, { kind, from }: Probe): boolean {
  return kind === 'dns-direct' || view.probes.passes({ kind: 'dns-direct', from }) !== true;
}

function check({ view, unexplained, unclaimed }: RuleContext): Case[] {
  const failures = dnsFailures(view, unclaimed);
  const inside = failures.filter(({ kind }) => kind !== 'dns-upstream');
  const pods = dnsPods(view) ?? [];
  const areAllDown = lacksEndpoints(view) || (pods.length > 0 && pods.every(isUnwell));
  const serversFail = (from: string): boolean =>
    areAllDown || view.probes.passes({ kind: 'dns-direct', from }) === false;
  // A cache that runs fails with the servers behind it. One that is dead is a fault of its own.
  const isOfCache = (probe: Probe): boolean =>
    asksCache(view, probe) && (isCacheDead(view, probe.from) || !serversFail(probe.from));
  const ofServers = inside.filter((probe) => !isOfCache(probe) && blamesServers(view, probe));
  const ofCaches = cacheCases(view, inside.filter(isOfCache));
  if (ofServers.length > 0) return [...ofCaches, ...caseOfProbes(ofServers, (probes) => describeServers(view, probes))];
  if (isDownUntested(view))
    return [...ofCaches, ...caseOf([{ explains: [], effect: 'untested' }], () => describeServers(view, []))];
  const mute = new Set(sendersOf(view.probes.failing.filter(({ kind }) => kind === 'dns')));
  const outside = failures.filter(({ kind, from }) => kind === 'dns-upstream' && !mute.has(from));
  const hasWrongSetting = isExplainedBySettings(view, outside);
  const ofSearch = hasWrongSetting ? [] : searchDomainCases(view, outside);
  if (ofSearch.length > 0) return [...ofCaches, ...ofSearch];
  const faults = new Set(hasWrongSetting ? outside : unexplained);
  const counted = outside.filter((probe) => faults.has(probe));
  return [...ofCaches, ...caseOfProbes(counted, (probes) => describeUpstream(view, probes))];
}

export const dnsDown: Rule = {
  id: 'dns-down',
  title: 'DNS does not answer',
  group: 'services',
  firesWhen:
    'DNS fails, for all names or only for outside ones, and no probe of the way to it does. It also finds a single DNS pod that does not answer, a node-local cache that is dead, and, in a capture, an inherited search domain that may spoil outside names.',
  lookAlikes: [
    'DNS that fails because the pod network or kube-proxy does.',
    'Outside names that have never resolved, as in a cluster without a way out, unless the settings explain it.',
  ],
  remedy: "Read the log of CoreDNS or of the node's cache, mend what it names, and restart it.",
  needs: {},
  uses: { node: ['resolver'], cluster: ['pods', 'endpointSlices', 'configMaps'] },
  causedByUpgradeOf: ['dns', 'kubelet'],
  check,
};
