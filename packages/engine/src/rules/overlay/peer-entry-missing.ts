import { isCollected } from '@podpath/snapshot/wire';
import {
  type Attachment,
  cniOf,
  type Gap,
  incompleteTables,
  ownRoutes,
  restartAgent,
  routeFact,
} from '../../cni/index.ts';
import type { Evidence, FixStep } from '../../finding.ts';
import { asAlternative, MOST_STEPS, type NodeCommands, onEach, onNodes, sh, writeFile } from '../../fixes/index.ts';
import { type ClusterView, distinct, familyOf, groupBy, listOf, type Probe } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf, failuresOf, sentBy } from '../suspects.ts';
import { ipcacheCases } from './ipcache-entries.ts';
import { lostOwnRoute } from './own-routes.ts';
import { breaksIn, hostBreaks, namesOf, type Pair, reachesEndpoint } from './shared/breaks.ts';
import { describeGap, isBeyondLink, restoreEntry, unbridgedPairs, unroutedPairs } from './shared/entries.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';
import { cutsUnprobedPods } from './shared/unprobed.ts';
import { MOST_DETAILS, subject } from './shared/wording.ts';

interface Lack extends OverlayClue {
  /** What is missing, in one or two words each. */
  entries: string[];
  /** The missing route leads to the node's own pods. */
  isOwn?: true;
  details(): { evidence: Evidence[]; work: NodeCommands[] };
}

/** With more gaps than this on a node, restarting its agent is the quicker cure. */
const MOST_GAPS = 48;
const ENTRY_NAMES = { route: 'routes', neighbour: 'neighbour entries', mac: 'neighbour entries', fdb: 'FDB entries' };

/** A route that the kernel would refuse, or that BGP cannot bring, is missing for a reason of its own. */
function isOwnFault(view: ClusterView, at: Attachment, { peer, entry }: Gap): boolean {
  if (entry !== 'route') return entry !== 'mac';
  if (isBeyondLink(view, { from: at, to: peer })) return false;
  const cutOff = [
    { from: at, to: peer },
    { from: peer, to: at },
  ].some((pair) => reachesEndpoint(view, 'host', pair) === false);
  return !(cniOf(view).bgp && cutOff);
}

/** Where BPF puts pods' packets into the tunnel, only the host's own packets need the routes. */
function routesServeOnlyHost(at: Attachment): boolean {
  return at.routerDevice !== undefined;
}

function tableLacks(view: ClusterView): Lack[] {
  return incompleteTables(view).flatMap((tables): Lack[] => {
    const { at } = tables;
    const counts = (gap: Gap): boolean => isOwnFault(view, at, gap);
    const some = tables.gaps(counts, MOST_DETAILS);
    if (some.length === 0) return [];
    const details = (): ReturnType<Lack['details']> => {
      const gaps = tables.gaps(counts, MOST_GAPS + 1);
      return {
        evidence: some.map((gap) => ({ node: at.node.name, text: describeGap(view, at, gap) })),
        work: gaps.length > MOST_GAPS ? [] : gaps.map((gap) => restoreEntry(view, at, gap)),
      };
    };
    const entries = distinct(some.map(({ entry }) => ENTRY_NAMES[entry]));
    // Plain BGP may peer with a router instead, and follow the default route.
    const needsFailure = cniOf(view).bgp && at.mode === 'direct';
    const hurts = (peer: Attachment): boolean => tables.gapsTo(peer).some(counts);
    const hurtsHost = routesServeOnlyHost(at) ? hurts : undefined;
    const clue = clueAt(view, at, { hurts, hurtsHost, needsFailure, perPeer: true });
    const isUntested =
      !needsFailure && clue.explains.length === 0 && some.some((gap) => cutsUnprobedPods(view, at, gap));
    return [{ ...clue, ...(isUntested && { effect: 'untested' as const }), entries, details }];
  });
}

/** For a tunnel with one route for all peers, such as flannel's WireGuard backend. */
function wireguardLacks(view: ClusterView): Lack[] {
  const cni = cniOf(view);
  return cni.attachments.flatMap((at): Lack[] => {
    const { node, family, tunnel } = at;
    if (!tunnel?.oneRoute || !isCollected(routeFact(node, family))) return [];
    if (
      ownRoutes(node, family).some(
        (route) =>
          route.device === tunnel.device &&
          !route.destination.startsWith('fe80') &&
          !/\/(32|128)$/.test(route.destination),
      )
    )
      return [];
    const range = cni.podRanges.find((pool) => familyOf(pool) === family);
    const text = `${node.name} lacks the route \`${range ?? 'POD-RANGE'} dev ${tunnel.device}\`, which leads to every peer's pods.`;
    const work = range
      ? [
          {
            node: node.name,
            commands: [sh`ip route replace ${range} dev ${tunnel.device}`],
            undo: [sh`ip route delete ${range} dev ${tunnel.device}`],
          },
        ]
      : [];
    return [
      {
        ...clueAt(view, at, { hurts: () => true }),
        entries: ['routes'],
        details: () => ({ evidence: [{ node: node.name, text }], work }),
      },
    ];
  });
}

function ownLacks(view: ClusterView): Lack[] {
  if (view.probes.faults.length === 0) return [];
  return cniOf(view).attachments.flatMap((at): Lack[] => {
    const lost = lostOwnRoute(view, at);
    if (!lost) return [];
    const { text, explains, work } = lost;
    const node = at.node.name;
    return [
      { node, at, explains, entries: ['routes'], isOwn: true, details: () => ({ evidence: [{ node, text }], work }) },
    ];
  });
}

function plainLacks(view: ClusterView, pairs: readonly Pair[], entry: 'route' | 'fdb'): Lack[] {
  const lack = entry === 'route' ? 'nothing but the default route' : 'no FDB entry';
  return [...groupBy(pairs, ({ from }) => from)].map(([at, own]) => {
    const peers = own.map(({ to }) => to);
    const text = `On ${at.node.name}, ${lack} leads to the pods of ${listOf(namesOf(peers))}.`;
    const details = (): ReturnType<Lack['details']> => ({ evidence: [{ node: at.node.name, text }], work: [] });
    const hurts = (peer: Attachment): boolean => peers.includes(peer);
    const hurtsHost = routesServeOnlyHost(at) ? hurts : undefined;
    const clue = clueAt(view, at, { hurts, hurtsHost, perPeer: true, needsFailure: true });
    return { ...clue, entries: [ENTRY_NAMES[entry]], details };
  });
}

function keepForeignRoutes(nodes: readonly string[]): FixStep[] {
  const path = '/etc/systemd/networkd.conf.d/90-keep-cni-routes.conf';
  const title = 'If a restart of systemd-networkd removed them, have it leave the routes of other programs alone';
  const text = {
    purpose: 'lasting' as const,
    title,
    disruption: 'None: it applies from the next restart.',
    verify: 'The routes survive `systemctl restart systemd-networkd`.',
  };
  return onEach(text, nodes, writeFile(path, ['[Network]', 'ManageForeignRoutes=no']), [sh`rm ${path}`]);
}

/**
 * A host reaches its own pods by the same device as its peers' pods, and a flush takes all its routes. The agent may
 * have written one back between the probes and the reading of the tables.
 */
function flushedGateways(view: ClusterView, lacks: readonly Lack[]): Probe[] {
  return lacks
    .filter(({ at, explains }) => routesServeOnlyHost(at) && explains.length > 0)
    .flatMap(({ node, at }) =>
      sentBy(view.probes.faults, node, ['pod']).filter(({ to, family }) => to === node && family === at.family),
    );
}

function describe(view: ClusterView, lacks: readonly Lack[]): Description {
  const cni = cniOf(view);
  const nodes = namesOf(lacks.map(({ at }) => at));
  const shown = lacks.slice(0, MOST_STEPS).map((lack) => lack.details());
  const byHand =
    lacks.length <= MOST_STEPS &&
    shown.every(({ work }) => work.length > 0 && work.every(({ commands }) => commands.length > 0));
  const entries = distinct(lacks.flatMap((lack) => lack.entries)).sort();
  const failures = failuresOf(lacks);
  const sparesPods = failures.length > 0 && failures.every(({ kind }) => kind === 'host-pod');
  const whose = distinct(lacks.map(({ isOwn }) => (isOwn ? 'local' : "other nodes'"))).sort();
  const restart = restartAgent(view, nodes);
  const text = { purpose: 'now' as const, title: 'Put the entries back', disruption: 'None.' };
  return {
    seenIn: { node: ['routes', 'routes6', 'neighbours', 'fdb'] },
    alsoExplains: flushedGateways(view, lacks),
    summary: `${subject(nodes, 'lacks', 'lack')} ${listOf(entries)} that ${cni.title} should have written for ${listOf(whose)} pods.`,
    evidence: [
      ...(cni.traits.writesEntriesOnce && lacks.some(({ isOwn }) => !isOwn)
        ? [{ text: `${cni.title} writes these only when it starts or a node changes, so they stay missing.` }]
        : []),
      ...(sparesPods
        ? [
            {
              text: `${cni.title} carries packets between pods without these routes. The host and its hostNetwork pods need them.`,
            },
          ]
        : []),
      ...shown.flatMap(({ evidence }) => evidence),
    ],
    fix: [
      ...(byHand
        ? onNodes(
            text,
            shown.flatMap(({ work }) => work),
          )
        : []),
      ...(byHand ? asAlternative(restart) : restart),
      ...(entries.includes('routes') ? keepForeignRoutes(nodes) : []),
    ],
  };
}

export const peerEntryMissing: Rule = {
  id: 'peer-entry-missing',
  title: 'A route, neighbour or FDB entry for a peer is missing',
  group: 'overlay',
  firesWhen:
    "A node's route, neighbour entry or FDB entry for a peer's pods is absent, or leads elsewhere; or its route to its own pods is gone. Under Cilium's tunnel, only traffic from the host may fail. Or Cilium's ipcache lacks a peer's pod, or has a wrong node or identity for it.",
  lookAlikes: [
    "Calico's routes via a block's own first address, and its blackhole for the local block.",
    'No tunnel routes under host-gw, DirectRouting or CrossSubnet.',
    "One route for the whole range under flannel's WireGuard, and no FDB entries under Cilium.",
    'No route to a peer in another subnet, where there is no tunnel: that is direct-route-dropped.',
    'An ipcache entry that is left from a deleted pod or node.',
    'No entries yet for a node that is joining, or none left for one that is going.',
  ],
  remedy:
    "Write the entry again, or restart the CNI's agent, which writes them all. Stop the network manager from removing them.",
  needs: {},
  uses: { node: ['routes', 'neighbours', 'fdb', 'ipcache'] },
  causedByUpgradeOf: ['cni', 'os', 'kubelet'],
  check({ view, hidden }) {
    const breaks = breaksIn(view, view.probes.faults);
    const ofHosts = hostBreaks(view).filter(({ from }) => routesServeOnlyHost(from));
    const unrouted = unroutedPairs(view, [...breaks, ...ofHosts]).filter((pair) => !isBeyondLink(view, pair));
    const lacks = [
      ...tableLacks(view),
      ...ownLacks(view),
      ...wireguardLacks(view),
      ...plainLacks(view, unrouted, 'route'),
      ...plainLacks(view, unbridgedPairs(view, breaks), 'fdb'),
    ];
    // When a device's MAC has changed, its peers seem to lack its FDB entry. That is `vtep-mac-mismatch` alone.
    const isOnlyFdb = lacks.every(({ entries }) => entries.every((entry) => entry === ENTRY_NAMES.fdb));
    const [failures, explained] = [failuresOf(lacks), new Set(hidden)];
    if (isOnlyFdb && failures.length > 0 && failures.every((probe) => explained.has(probe))) return [];
    return [...caseOf(lacks, (found) => describe(view, found)), ...ipcacheCases(view)];
  },
};
