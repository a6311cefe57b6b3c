// The part of `peer-entry-missing` that reads a BPF datapath's ipcache: entries that are absent or lead astray.
import { type Chunk, type IpcacheEntry, isCollected } from '@podpath/snapshot/wire';
import { addressOn, cniOf, primaryAddress, restartAgent } from '../../cni/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  familyOf,
  groupBy,
  ipcacheEntryFor,
  isForOneAddress,
  listOf,
  memoize,
  memoizeLocally,
  type NodeView,
  type Probe,
} from '../../view/index.ts';
import { hostOwner, isWrongEndpoint, knownPodOwner, mappedWay, podOwner } from '../../walk/index.ts';
import { flowsOf } from '../probe-flows.ts';
import type { Case, Description, Some, Suspect } from '../rule.ts';
import { caseOf, evidenceOf, namesOf, whereOf } from '../suspects.ts';
import { MOST_DETAILS } from './shared/wording.ts';

interface Flaw extends Suspect {
  /** The node whose pods the entry is about. */
  owner: string;
  /** Where the entry wrongly leads. */
  endpoint?: string;
}

interface End {
  node: NodeView;
  address: string;
}

const ONLY_POLICIES_CARE =
  'It matters only where a policy selects the sender. Restart the agent on one node, and see whether its probes pass.';

function astray(view: ClusterView, node: NodeView, target: string, owner: NodeView, endpoint: string): Flaw {
  const holder = hostOwner(view, endpoint)?.name;
  const right = primaryAddress(owner, familyOf(endpoint));
  const text = `The datapath of ${node.name} sends packets for ${target} to ${endpoint}, which ${holder ? `is ${holder}` : 'no node has'}. They belong on ${owner.name}${right ? `, at ${right}` : ''}.`;
  return { node: node.name, owner: owner.name, endpoint, text, explains: [] };
}

/** What keeps a node from sending to another's pod at all. */
function lostWay(view: ClusterView, node: NodeView, { address, node: owner }: End): Flaw | undefined {
  const way = mappedWay(view, node, address, owner);
  if (!way) return undefined;
  if (way.endpoint === undefined) {
    const text = `Neither the ipcache nor the tunnel map of ${node.name} has an entry for ${address}, which is on ${owner.name}.`;
    return { node: node.name, owner: owner.name, text, explains: [] };
  }
  const entry = ipcacheEntryFor(node, address);
  const target = entry?.endpoint && !isForOneAddress(entry) ? entry.prefix : address;
  return isWrongEndpoint(way.endpoint, owner) ? astray(view, node, target, owner, way.endpoint) : undefined;
}

/** The sender's policies then take the pod for someone else. The pod's own node has the true identity. */
function wrongIdentity(node: NodeView, { address, node: owner }: End): Flaw | undefined {
  const [seen, own] = [ipcacheEntryFor(node, address), ipcacheEntryFor(owner, address)];
  if (seen?.identity === undefined || !own || !isForOneAddress(own) || seen.identity === own.identity) return undefined;
  const text = isForOneAddress(seen)
    ? `The ipcache of ${node.name} gives ${address} the identity ${seen.identity}. On ${owner.name}, where it runs, it has ${own.identity}.`
    : `The ipcache of ${node.name} has no entry for ${address}, which is on ${owner.name}, so policies take it for an outside address.`;
  return { node: node.name, owner: owner.name, text, explains: [], doubt: ONLY_POLICIES_CARE };
}

function hasTunnel(view: ClusterView, node: NodeView, address: string): boolean {
  return cniOf(view).attachment(node.name, familyOf(address))?.tunnel !== undefined;
}

/** The pairs of addresses between which a probe's packets cross the tunnel. */
function endsOf(view: ClusterView, probe: Probe): [End, End][] {
  const asked = probe.kind === 'dns-upstream' ? { ...probe, kind: 'dns' as const } : probe;
  return flowsOf(view, asked).flatMap(({ from, to }): [End, End][] => {
    const sender = view.node(probe.from);
    const address = to.kind === 'service' ? to.backend : to.kind === 'pod' ? to.address : undefined;
    const owner = address === undefined ? undefined : podOwner(view, address);
    if (!sender || !address || !owner || owner === sender) return [];
    const router = cniOf(view).attachment(sender.name, probe.family)?.routerDevice;
    const source = from.address ?? (router && addressOn(sender, router, probe.family));
    return source
      ? [
          [
            { node: sender, address: source },
            { node: owner, address },
          ],
        ]
      : [];
  });
}

function flawsBehind(view: ClusterView, probe: Probe): Flaw[] {
  return endsOf(view, probe).flatMap(([from, to]) => {
    const lost = hasTunnel(view, from.node, to.address)
      ? [lostWay(view, from.node, to), lostWay(view, to.node, from)]
      : [];
    const flaw = distinct(lost)[0] ?? wrongIdentity(from.node, to);
    return flaw ? [{ ...flaw, explains: [probe] }] : [];
  });
}

/** Nodes share most chunks, so each is judged once. */
const strayEntriesIn = memoize((view: ClusterView) =>
  memoizeLocally(({ entries }: Chunk<IpcacheEntry>) =>
    entries.flatMap((entry) => {
      const { prefix, endpoint, skipsTunnel } = entry;
      if (!endpoint || skipsTunnel) return [];
      const reached = cniOf(view).attachment(hostOwner(view, endpoint)?.name, familyOf(prefix));
      if (reached?.podRanges.some((range) => contains(range, prefix))) return [];
      const [address = ''] = prefix.split('/');
      // An entry that is left over from a deleted pod or node leads nobody astray.
      const owner = isForOneAddress(entry) ? knownPodOwner(view, address) : podOwner(view, address);
      const target = isForOneAddress(entry) ? address : prefix;
      return owner && !owner.settling && isWrongEndpoint(endpoint, owner) ? [{ target, owner, endpoint }] : [];
    }),
  ),
);

/** The wrong entries of pods that no probe aims at, too. */
function strayEntries(view: ClusterView, node: NodeView): Flaw[] {
  const { ipcache } = node.facts;
  if (!isCollected(ipcache)) return [];
  return ipcache.chunks.flatMap(strayEntriesIn(view)).flatMap(({ target, owner, endpoint }) => {
    if (owner === node || !hasTunnel(view, node, target)) return [];
    const arrives = view.probes.from(node.name).some(({ ok, address }) => ok && address && contains(target, address));
    const mayArrive = arrives || hostOwner(view, endpoint) !== undefined;
    return [{ ...astray(view, node, target, owner, endpoint), effect: mayArrive ? undefined : ('untested' as const) }];
  });
}

/** Nodes about which all of their peers are wrong in one way have published that address themselves. */
function publishers(view: ClusterView, flaws: readonly Flaw[]): string[] {
  const peers = view.nodes.filter((node) => node.has('ipcache')).length - 1;
  const alike = groupBy(
    flaws.filter(({ endpoint }) => endpoint),
    ({ owner, endpoint }) => `${owner} ${endpoint}`,
  );
  return distinct(
    [...alike.values()].map((own) => (peers > 1 && namesOf(own).length >= peers ? own[0]?.owner : undefined)),
  );
}

function describe(view: ClusterView, flaws: Some<Flaw>): Description {
  const owners = listOf(distinct(flaws.map(({ owner }) => owner)));
  const sources = publishers(view, flaws);
  const problems = namesOf(flaws).flatMap((node) =>
    (view.node(node)?.entries('agentStatus')?.[0]?.problems ?? []).map(({ part, state }) => ({
      node,
      text: `The agent on ${node} reports "${part}: ${state}", so it may be missing changes.`,
    })),
  );
  return {
    seenIn: { node: ['ipcache'] },
    summary: `${cniOf(view).title}'s ipcache on ${whereOf(flaws)} is wrong about pods of ${owners}.`,
    evidence: [
      ...evidenceOf(flaws),
      ...problems.slice(0, MOST_DETAILS),
      ...sources.map((node) => ({
        text: `Every peer has the same address for ${node}, whose own agent publishes it.`,
      })),
    ],
    fix: restartAgent(view, [...sources, ...namesOf(flaws)]),
  };
}

export function ipcacheCases(view: ClusterView): Case[] {
  if (!cniOf(view).traits.forwardsInBpf || !view.nodes.some((node) => node.has('ipcache'))) return [];
  const behindFailures = view.probes.faults.flatMap((probe) => flawsBehind(view, probe));
  const told = new Set(behindFailures.map(({ text }) => text));
  const others = view.nodes.flatMap((node) => strayEntries(view, node)).filter(({ text }) => !told.has(text));
  return caseOf([...behindFailures, ...others], (flaws) => describe(view, flaws));
}
