import {
  type Attachment,
  byLayout,
  type Cni,
  cniOf,
  type Gap,
  type IncompleteTables,
  incompleteTables,
  macsOf,
  restartAgent,
  tunnelBetween,
} from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { fileEdit, MOST_STEPS, type NodeCommands, onEach, onNodes, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, distinct, groupBy, listOf, memoize, type NodeView, noted } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { namesOf } from './shared/breaks.ts';
import { macEntryCommands } from './shared/entries.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';
import { MOST_DETAILS } from './shared/wording.ts';

interface Mismatch extends OverlayClue {
  /** Which of the three disagrees with the other two, or that two nodes have one MAC. */
  wrong: 'device' | 'annotation' | 'entries' | 'shared';
  text: string;
  repair?: NodeCommands;
}

const WITNESSES = 3;
const SUMMARIES = {
  device: 'the tunnel device has another MAC than the one that peers send to',
  annotation: "the published MAC is not the tunnel device's",
  entries: "the entries for a peer hold a MAC that is not that peer's",
  shared: 'the tunnel devices share one MAC',
};

const deviceMac = ({ node, tunnel }: Attachment): string | undefined => tunnel && node.link(tunnel.device)?.mac;

const fdbByDestination = memoize((node: NodeView) => groupBy(node.entries('fdb') ?? [], (entry) => entry.destination));

/** Without the neighbour table, the FDB entry that leads to the peer's address shows the MAC as well. */
function macHeldFor({ node }: Attachment, { tunnel, endpoint }: Attachment): string | undefined {
  const entries: readonly { device: string; mac?: string }[] | undefined =
    node.neighboursAt(tunnel?.address ?? '') ?? fdbByDestination(node).get(endpoint ?? '');
  return entries?.find(({ device }) => device === tunnel?.device)?.mac;
}

const sharesSomeMac = byLayout(({ attachments }) => {
  const macs = attachments.flatMap((at) => (macsOf(at)[0] === undefined ? [] : `${at.family} ${macsOf(at)[0]}`));
  return new Set(macs).size < macs.length;
});

const hasPublishedMac = noted((at: Attachment) => deviceMac(at) === at.tunnel?.mac);

function sharedMacs(cni: Cni, vteps: readonly Attachment[]): Mismatch[] {
  if (!sharesSomeMac(cni)) return [];
  const byMac = groupBy(vteps, (at) => macsOf(at)[0]);
  return [...byMac].flatMap(([mac, sharers]) => {
    if (mac === undefined || sharers.length < 2) return [];
    const names = listOf(namesOf(sharers));
    return sharers.map(
      (at): Mismatch => ({
        // Peers send the shared MAC's frames to one of them, so that one may work.
        ...clueAt(cni.view, at, { perPeer: true, hurts: (peer) => tunnelBetween(cni, at, peer) === at.tunnel }),
        wrong: 'shared',
        text: `${at.tunnel?.device} on ${at.node.name} has the MAC ${mac}, which ${names} share, as clones with one machine-id do.`,
      }),
    );
  });
}

function ownMismatch(cni: Cni, at: Attachment, witnesses: readonly Attachment[], isDisputed: boolean): Mismatch[] {
  const { node, tunnel } = at;
  const [actual, published] = [deviceMac(at), tunnel?.mac];
  if (!tunnel || actual === undefined || actual === published || (published === undefined && !isDisputed)) return [];
  const held = distinct(witnesses.filter((peer) => peer !== at).map((peer) => macHeldFor(peer, at)));
  const start = `${tunnel.device} on ${node.name} has the MAC ${actual}`;
  if (held.includes(actual)) {
    const text = `${start}, and peers use that, but its annotation says ${published}. A peer that restarts will take the annotation.`;
    return published === undefined ? [] : [{ node: node.name, at, wrong: 'annotation', text, explains: [] }];
  }
  const expected = published ?? held[0];
  if (expected === undefined) return [];
  const others = [published && 'its annotation', held.includes(expected) && "its peers' entries"]
    .filter(Boolean)
    .join(' and ');
  const setMac = (mac: string): string[] => [sh`ip link set dev ${tunnel.device} address ${mac}`];
  // The kernel flushes a device's neighbours when its MAC changes, so the agent has to write them again.
  const repair = { node: node.name, commands: setMac(expected), undo: setMac(actual) };
  const text = `${start}, against ${expected} in ${others}. The device is wrong, so it drops their frames.`;
  return [
    {
      ...clueAt(cni.view, at, { hurts: (peer) => tunnelBetween(cni, at, peer) === tunnel }),
      wrong: 'device',
      text,
      repair,
    },
  ];
}

function mismatches(view: ClusterView): Mismatch[] {
  const cni = cniOf(view);
  if (cni.traits.peerMacs === 'none') return [];
  const tables = incompleteTables(view).filter(({ holdsOtherMacs }) => holdsOtherMacs);
  const fdbsAlone = incompleteTables(view).filter(({ at }) => !at.node.has('neighbours'));
  const isOtherMac = ({ entry }: Gap): boolean => entry === 'mac';
  const peersIn = (some: readonly IncompleteTables[], test: (gap: Gap) => boolean): Attachment[] =>
    some.slice(0, WITNESSES).flatMap((one) => one.gaps(test, view.nodes.length).map(({ peer }) => peer));
  const disputed = new Set([...peersIn(tables, isOtherMac), ...peersIn(fdbsAlone, ({ entry }) => entry === 'fdb')]);
  const owners = cni.families.flatMap((family) => {
    const vteps = cni.attachments.filter(
      (at) => at.family === family && at.mode === 'vxlan' && !at.node.settling && at.node.kube?.ready !== false,
    );
    const odd = vteps.filter((at) => !hasPublishedMac(at));
    const canWitness = ({ node }: Attachment): boolean => node.has('neighbours') || node.has('fdb');
    const witnesses = odd.length > 0 ? vteps.filter(canWitness).slice(0, WITNESSES + 1) : [];
    return [...sharedMacs(cni, vteps), ...odd.flatMap((at) => ownMismatch(cni, at, witnesses, disputed.has(at)))];
  });
  const atFault = new Set(owners.map(({ at }) => at));
  const isStale = (gap: Gap): boolean => isOtherMac(gap) && !atFault.has(gap.peer);
  const holders = tables.flatMap(({ at, gaps, gapsTo }): Mismatch[] => {
    const peers = distinct(gaps(isStale, MOST_DETAILS).map(({ peer }) => peer));
    const [first] = peers;
    if (!first) return [];
    const text = `${at.node.name} sends to ${first.node.name} at the MAC ${macHeldFor(at, first)}, but that node has ${macsOf(first)[0]}. The entry is wrong.`;
    const repair = {
      node: at.node.name,
      commands: peers.flatMap((peer) => macEntryCommands(at, peer, ['neighbour', 'fdb'])),
    };
    return [
      {
        ...clueAt(view, at, { perPeer: true, hurts: (peer) => gapsTo(peer).some(isStale) }),
        wrong: 'entries',
        text,
        repair,
      },
    ];
  });
  return [...owners, ...holders];
}

function keepUdevAway(found: readonly Mismatch[]): FixStep[] {
  const path = '/etc/systemd/network/10-cni-tunnel.link';
  const devices = distinct(found.map(({ at }) => at.tunnel?.device)).join(' ');
  const lines = ['[Match]', `OriginalName=${devices}`, '[Link]', 'MACAddressPolicy=none'];
  const text = {
    title: 'Stop udev from giving the device a MAC of its own (MACAddressPolicy=none)',
    disruption: 'None: it applies when the device is next made.',
  };
  // A clone's new device would get the same MAC again, so for clones this comes first.
  const purpose = found.some(({ wrong }) => wrong === 'shared') ? 'now' : 'lasting';
  const { commands, undo } = fileEdit(path, lines);
  return onEach({ ...text, purpose }, namesOf(found.map(({ at }) => at)), commands, undo);
}

/** Agents take a published MAC over for a new device, so both have to go. */
function takeNewMacs(clones: readonly Attachment[]): FixStep[] {
  if (clones.length === 0) return [];
  const text = { purpose: 'now' as const, disruption: "The node's tunnel is gone until its agent has restarted." };
  const published = clones.slice(0, MOST_STEPS).flatMap(({ node, tunnel }) => {
    const key = tunnel?.macAnnotation;
    const value = key && node.annotation(key);
    return key && value ? [{ node: node.name, key, value }] : [];
  });
  const unpublish = published.map(({ node, key }) => sh`kubectl annotate node/${node} ${key}-`);
  const republish = published.map(
    ({ node, key, value }) => sh`kubectl annotate node/${node} --overwrite ${key}=${value}`,
  );
  const remove = clones.map(({ node, tunnel }) => ({
    node: node.name,
    commands: [sh`ip link delete dev ${tunnel?.device ?? ''}`],
  }));
  return [
    ...(published.length > 0 ? [withKubectl({ ...text, title: 'Withdraw the shared MAC' }, unpublish, republish)] : []),
    ...onNodes({ ...text, title: 'Remove the device that has it' }, remove),
  ];
}

function describe(view: ClusterView, found: readonly Mismatch[]): Description {
  const having = (...kinds: Mismatch['wrong'][]): Mismatch[] => found.filter(({ wrong }) => kinds.includes(wrong));
  const parts = [...groupBy(found, ({ wrong }) => wrong)].map(
    ([wrong, own]) => `On ${listOf(namesOf(own.map(({ at }) => at)))}, ${SUMMARIES[wrong]}.`,
  );
  const udev = keepUdevAway(having('device', 'annotation', 'shared'));
  const restarts = namesOf(having('device', 'annotation', 'shared').map(({ at }) => at));
  return {
    summary: parts.join(' '),
    seenIn: { node: ['links', 'neighbours', 'fdb'], cluster: ['nodes'] },
    fix: [
      ...onNodes(
        { purpose: 'now', title: 'Put the right MAC in place', disruption: 'None.' },
        found.flatMap(({ repair }) => repair ?? []),
      ),
      ...udev.filter(({ purpose }) => purpose === 'now'),
      ...takeNewMacs(having('shared').map(({ at }) => at)),
      ...restartAgent(view, restarts),
      ...udev.filter(({ purpose }) => purpose === 'lasting'),
    ],
  };
}

export const vtepMacMismatch: Rule = {
  id: 'vtep-mac-mismatch',
  title: "A VXLAN device's MAC is in dispute",
  group: 'overlay',
  firesWhen: "A node's VXLAN device, its annotation and its peers' entries disagree on its MAC, or nodes share one.",
  lookAlikes: [
    "ee:ee:ee:ee:ee:ee on every one of Calico's pod links.",
    'A stale annotation while device and peers agree, which is only a risk.',
  ],
  remedy: "Correct whichever of the three is wrong, and set udev's MACAddressPolicy=none for the device.",
  needs: {},
  uses: { node: ['links', 'neighbours', 'fdb'] },
  causedByUpgradeOf: ['os', 'cni'],
  check: ({ view }) => caseOf(mismatches(view), (found) => describe(view, found)),
};
