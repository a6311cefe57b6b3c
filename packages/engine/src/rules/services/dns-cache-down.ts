// A node-local cache fails, while the servers behind it may work.
import type { Evidence } from '../../finding.ts';
import { investigate } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf, type Probe } from '../../view/index.ts';
import { describePod, lookAtDaemonSet, readLogs, troubleOf } from '../daemons.ts';
import type { Case, Clue, Description } from '../rule.ts';
import { caseOf, failuresOf, namesOf, sentBy } from '../suspects.ts';
import { restartCaches, sendersOf } from './dns.ts';
import { cachePodOn, cachePods, isPortTaken } from './dns-cache.ts';

function stateOn(view: ClusterView, node: string): Evidence[] {
  const pod = cachePodOn(view, node);
  if (!pod)
    return isAbsentFrom(view, node) ? [{ node, text: `${node} has no pod of the cache, while other nodes do.` }] : [];
  const isBlocked = troubleOf(pod) === 'crashing' && isPortTaken(view, node);
  return [
    { node, text: `The cache's pod ${describePod(pod)}.` },
    ...(isBlocked
      ? [{ node, text: `Something listens on port 53 of every address of ${node}, which the cache needs.` }]
      : []),
  ];
}

function isAbsentFrom(view: ClusterView, node: string): boolean {
  const pods = cachePods(view);
  return pods.size > 0 && !pods.has(undefined) && !pods.has(node);
}

export function isCacheDead(view: ClusterView, node: string): boolean {
  const pod = cachePodOn(view, node);
  return pod ? troubleOf(pod) !== undefined : isAbsentFrom(view, node);
}

function describe(view: ClusterView, clues: readonly Clue[]): Description {
  const [nodes, probes] = [namesOf(clues), failuresOf(clues)];
  const pods = distinct(nodes.map((node) => cachePodOn(view, node)));
  const addresses = distinct(probes.map(({ address }) => address));
  const isKnown = cachePods(view).size > 0;
  const isDead = nodes.every((node) => isCacheDead(view, node));
  const reachServers = nodes.filter((from) => view.probes.passes({ kind: 'dns-direct', from }));
  const sibling = nodes.some((node) => isAbsentFrom(view, node)) ? [...cachePods(view).values()][0]?.[0] : undefined;
  const unsure = nodes.filter((node) => !isCacheDead(view, node) || isPortTaken(view, node));
  const trouble = isDead ? 'is not running' : 'does not resolve cluster names';
  return {
    seenIn: { cluster: ['pods'] },
    toConfirm: !isDead && "Read the cache's log: it may be failing to reach the cluster's DNS servers, over TCP.",
    summary: `The ${isKnown ? 'node-local DNS cache' : 'link-local resolver that pods ask'} on ${listOf(nodes)} ${trouble}.`,
    harm: probes.length > 0 ? undefined : 'Pods that ask the cache get no answer.',
    evidence: [
      ...(probes.length > 0
        ? [{ text: `Queries to ${listOf(addresses) || 'the cache'} fail from pods on ${listOf(sendersOf(probes))}.` }]
        : []),
      ...nodes.flatMap((node) => stateOn(view, node)),
      ...(reachServers.length > 0
        ? [{ text: `The cluster's DNS pods answer pods on ${listOf(reachServers)} at their own addresses.` }]
        : []),
    ],
    fix: [
      ...readLogs("Read the cache's log", pods),
      ...investigate(
        'See what listens on port 53',
        unsure,
        ["ss -lnup 'sport = :53'"],
        "Only the cache holds the cache's addresses.",
      ),
      ...(sibling
        ? [lookAtDaemonSet(sibling.namespace, sibling.owner?.name ?? sibling.name.replace(/-[^-]+$/, ''))]
        : []),
      ...restartCaches(isDead ? pods : pods.slice(0, 1)),
    ],
  };
}

/** The nodes whose cache crashes, and whose pods' DNS no probe has tried. */
function crashingUntested(view: ClusterView): string[] {
  return distinct([...cachePods(view).keys()]).filter((node) => {
    const pod = cachePodOn(view, node);
    const isTried = view
      .node(node)
      ?.entries('probes')
      ?.some(({ kind }) => kind === 'dns');
    return pod !== undefined && troubleOf(pod) === 'crashing' && !isTried;
  });
}

/** `probes` are the failing look-ups of cluster names that went to a cache. */
export function cacheCases(view: ClusterView, probes: readonly Probe[]): Case[] {
  const clues: Clue[] = [
    ...sendersOf(probes).map((node) => ({ node, explains: sentBy(probes, node) })),
    ...crashingUntested(view).map((node) => ({ node, explains: [], effect: 'untested' as const })),
  ];
  return caseOf(clues, (found) => describe(view, found));
}
