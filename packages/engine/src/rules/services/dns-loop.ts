import type { KubePod } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, dnsNodes, dnsPods, listOf, type Probe } from '../../view/index.ts';
import { describePod, troubleOf } from '../daemons.ts';
import type { Case, Clue, Description, Rule, Some } from '../rule.ts';
import { caseOf, namesOf, sentBy } from '../suspects.ts';
import { cacheUpstreamsOf, upstreamsOf } from './corefile.ts';
import { dnsFailures } from './dns.ts';
import { asksCache, cachePodOn, isPortTaken } from './dns-cache.ts';
import { loopFix } from './dns-loop-fix.ts';
import { type Loop, loopsOf, type Program } from './dns-loops.ts';

const TITLES: Record<Program, string> = { CoreDNS: 'CoreDNS', cache: 'the node-local DNS cache' };

/** The loop plugin makes the program exit. A pod that never starts has another trouble. */
function mayHaveLooped(pod: KubePod): boolean {
  return troubleOf(pod) === 'crashing' && !/Image|OOMKilled|Evicted|CreateContainer|Init:/.test(pod.status);
}

function summaryOf({ program, address, leadsTo, isClusterZone, isInherited }: Loop, nodes: string[]): string {
  const subject = program === 'cache' ? `The node-local DNS cache on ${listOf(nodes)}` : 'CoreDNS';
  if (leadsTo === 'local')
    return `${subject} may be in a forwarding loop, through the node's own resolver at ${address}.`;
  const other = TITLES[program === 'cache' ? 'CoreDNS' : 'cache'];
  const end = leadsTo === 'itself' ? 'which is itself' : `where ${other} sends them back`;
  return `${subject} ${isInherited ? 'seems to forward' : 'forwards'} ${isClusterZone ? 'cluster' : 'outside'} names to ${address}, ${end}: a loop.`;
}

interface Looping extends Loop, Clue {}

function describe(view: ClusterView, loops: Some<Looping>, crashing: KubePod[]): Description {
  const [loop] = loops;
  const { program, address, isInherited, leadsTo } = loop;
  const nodes = namesOf(loops);
  const alike = namesOf(loops.filter((one) => one.address === address));
  const source = isInherited
    ? `The resolv.conf of ${listOf(alike)} names ${address}. Unless the kubelet is given another file, ${TITLES[program]} inherits it.`
    : `The Corefile of ${TITLES[program]} forwards to ${address}.`;
  const crashes = crashing.map((pod) => ({
    node: pod.node,
    text: `${describePod(pod)}, as when the loop plugin sees its own query.`,
  }));
  return {
    seenIn: { cluster: ['configMaps'] },
    toConfirm:
      (isInherited || leadsTo !== 'itself') && `Look for \`Loop ... detected\` in the log of ${TITLES[program]}.`,
    confidence: leadsTo === 'local' ? 'possible' : 'likely',
    summary: summaryOf(loop, nodes),
    evidence: [{ text: source }, ...crashes],
    fix: loopFix(view, loop, nodes, crashing),
    sufferers: program === 'cache' ? nodes : dnsNodes(view),
  };
}

/** With the loop plugin a loop always ends in a crash. Without it, the program runs on and outside names fail. */
function runsOn(view: ClusterView, program: Program, failing: readonly Probe[]): boolean {
  const upstreams = program === 'cache' ? cacheUpstreamsOf(view) : upstreamsOf(view);
  return upstreams?.detectsLoops === false && failing.some(({ kind }) => kind === 'dns-upstream');
}

function ofServers(view: ClusterView, failing: Probe[]): Case[] {
  const crashing = dnsPods(view)?.filter(mayHaveLooped) ?? [];
  const isHarmful = crashing.length > 0 || runsOn(view, 'CoreDNS', failing);
  const effect = crashing.length + failing.length > 0 ? 'shown' : undefined;
  // A stub resolver beside a running CoreDNS is the normal state: the kubelet then hands out another file.
  const loops = loopsOf(view, 'CoreDNS')
    .filter(({ isInherited, leadsTo }) => isHarmful || (!isInherited && leadsTo === 'itself'))
    .map((loop): Looping => ({ ...loop, explains: [], effect }));
  return caseOf(loops, (found) => ({ ...describe(view, found, crashing), alsoExplains: failing }));
}

function ofCaches(view: ClusterView, failing: Probe[]): Case[] {
  const asked = failing.filter((probe) => asksCache(view, probe));
  const crashingOn = ({ node = '' }: Loop): KubePod[] =>
    distinct([cachePodOn(view, node)]).filter((pod) => mayHaveLooped(pod) && !isPortTaken(view, node));
  const isUndetected = runsOn(view, 'cache', asked);
  const isHarmful = (loop: Looping): boolean =>
    crashingOn(loop).length > 0 ||
    (loop.explains.length > 0 && loop.leadsTo !== 'local' && (isUndetected || !loop.isInherited));
  const loops = loopsOf(view, 'cache')
    .map((loop): Looping => ({ ...loop, explains: sentBy(asked, loop.node ?? ''), effect: 'shown' }))
    .filter(isHarmful);
  return caseOf(loops, (found) => describe(view, found, found.flatMap(crashingOn)));
}

export const dnsLoop: Rule = {
  id: 'dns-loop',
  title: 'DNS forwards to itself',
  group: 'services',
  firesWhen:
    "The upstream of CoreDNS or of a node-local cache, in its Corefile or in its node's resolv.conf, leads back to it, and it crashes or look-ups fail.",
  lookAlikes: [
    "`127.0.0.53` in a host's resolv.conf while CoreDNS or the cache runs: the kubelet then uses another file.",
    'A cache that forwards to CoreDNS, or CoreDNS to a cache, where the other goes on to real resolvers.',
  ],
  remedy: "Give the kubelet the real resolv.conf, or name real resolvers in the Corefile's `forward`.",
  needs: {},
  uses: { node: ['resolver'], cluster: ['configMaps', 'pods'] },
  causedByUpgradeOf: ['dns', 'kubelet', 'os'],
  check({ view, unclaimed }) {
    const failing = dnsFailures(view, unclaimed);
    const servers = ofServers(view, failing);
    // While CoreDNS loops, the caches in front of it fail too.
    return servers.length > 0 ? servers : ofCaches(view, failing);
  },
};
