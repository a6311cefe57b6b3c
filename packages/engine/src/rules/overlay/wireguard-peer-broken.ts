import type { WireguardPeer } from '@podpath/snapshot/wire';
import { type Attachment, cniOf, localAddresses, tunnelBetween } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, type NodeCommands, onNodes, restartAgent, sh } from '../../fixes/index.ts';
import { type ClusterView, contains, distinct, groupBy, listOf, type NodeView, parseCidr } from '../../view/index.ts';
import type { Cause, Rule } from '../rule.ts';
import {
  type Break,
  breaksIn,
  hostsConnect,
  isDeadBothWays,
  namesOf,
  type Pair,
  probesOf,
  reachesEndpoint,
  resultsOf,
  reversed,
} from './shared/breaks.ts';
import { fewestNodes } from './shared/culprits.ts';
import { MOST_DETAILS, pathsText } from './shared/wording.ts';

/** One direction of a failing pair, through WireGuard. */
interface Leg extends Pair {
  cut: Break;
  device: string;
  /** The operator's own device, under the CNI's tunnel. */
  isOperators: boolean;
  /** What the sender's entry for the receiver must allow. */
  ranges: string[];
  /** The receiver's key and port, as its device has them or else as it published them. */
  key?: string;
  port?: number;
  /** The sender's entry for that key, and the entry that its packets for those ranges are given to. */
  entry?: WireguardPeer;
  chosen?: WireguardPeer;
}

interface Problem {
  leg: Leg;
  at: Attachment;
  text: string;
  repair?: NodeCommands;
}

/** WireGuard renews a session in use every two minutes, and gives it up after three. */
const SESSION_SECONDS = 180;
/** Each leg reads a whole peer table. Past this many, the rest are taken to be of the same kind. */
const MOST_LEGS = 400;

const hostPort = ({ address, port }: { address: string; port: number }): string =>
  `${address.includes(':') ? `[${address}]` : address}:${port}`;
const wireguardOf = (node: NodeView, device: string | undefined) =>
  node.entries('wireguardDevices')?.find((entry) => entry.device === device);

function operatorsDevice({ from, to }: Pair): string | undefined {
  const device = from.node.routesTo(to.endpoint ?? '')?.find(({ type }) => type === undefined)?.device;
  const bound = device ?? localAddresses(from.node).find(({ address }) => address === from.endpoint)?.device;
  return wireguardOf(from.node, bound)?.device;
}

function bestAllowing(peers: readonly WireguardPeer[], range: string): WireguardPeer | undefined {
  const matches = peers.flatMap((peer) =>
    peer.allowedIps
      .filter((allowed) => contains(allowed, range))
      .map((allowed) => ({ peer, length: parseCidr(allowed)?.length ?? 0 })),
  );
  return matches.sort((a, b) => b.length - a.length)[0]?.peer;
}

function legOf(view: ClusterView, cut: Break, { from, to }: Pair): Leg[] {
  const cni = cniOf(view);
  const tunnel = tunnelBetween(cni, from, to);
  const isOperators = tunnel?.kind !== 'wireguard';
  const device = isOperators ? operatorsDevice({ from, to }) : tunnel.device;
  if (device === undefined || !wireguardOf(from.node, device)) return [];
  const published = isOperators ? undefined : tunnelBetween(cni, to, from);
  const remote = wireguardOf(to.node, isOperators ? operatorsDevice({ from: to, to: from }) : device);
  // Cilium allows single addresses, and under its tunnel those of nodes.
  const carriesPods = isOperators ? tunnel === undefined : cni.name !== 'cilium';
  const ranges = [...(isOperators ? distinct([to.endpoint]) : []), ...(carriesPods ? to.podRanges : [])];
  const peers = from.node.entries('wireguardPeers')?.filter((peer) => peer.device === device) ?? [];
  const key = remote?.publicKey ?? published?.publicKey;
  const port = remote?.port ?? (published?.portAssumed ? undefined : published?.port);
  const entry = peers.find(({ publicKey }) => publicKey === key);
  return [
    { from, to, cut, device, isOperators, ranges, key, port, entry, chosen: bestAllowing(peers, ranges[0] ?? '') },
  ];
}

function addressesOf({ node, endpoint }: Attachment): string[] {
  return distinct([
    endpoint,
    ...(node.kube?.externalIps ?? []),
    ...(node.kube?.internalIps ?? []),
    ...localAddresses(node).map(({ address }) => address),
  ]);
}

function handshakeOf({ from, entry, chosen }: Leg): 'fresh' | 'stale' | undefined {
  const age = from.node.gauges?.handshakeAges?.[(entry ?? chosen)?.publicKey ?? ''];
  if (age === undefined) return undefined;
  return age !== null && age < SESSION_SECONDS ? 'fresh' : 'stale';
}

function setPeer(leg: Leg, key: string, settings: readonly string[], replaced?: WireguardPeer): NodeCommands {
  const remove = replaced ? [sh`wg set ${leg.device} peer ${replaced.publicKey} remove`] : [];
  return { node: leg.from.node.name, commands: [...remove, sh`wg set ${leg.device} peer ${key} ${settings}`] };
}

function keyProblem(view: ClusterView, leg: Leg, key: string): Problem | undefined {
  const { from, to, device, chosen, ranges, port } = leg;
  // Spokes reach each other through a hub, whose entry allows the whole network.
  const isReceivers =
    chosen &&
    (chosen.allowedIps.some((allowed) => ranges.some((range) => contains(range, allowed))) ||
      addressesOf(to).includes(chosen.endpoint?.address ?? ''));
  if (leg.isOperators && chosen && !isReceivers) return undefined;
  const published = leg.isOperators ? undefined : tunnelBetween(cniOf(view), to, from)?.publicKey;
  if (published !== undefined && published !== key) {
    return {
      leg,
      at: to,
      text: `${device} on ${to.node.name} has the key ${key}, but the node has published ${published}, which its peers use.`,
    };
  }
  const stale = isReceivers ? chosen : undefined;
  const address = leg.isOperators ? to.node.kube?.externalIps[0] : to.endpoint;
  const endpoint = stale?.endpoint ?? (address && port ? { address, port } : undefined);
  const settings = [
    'allowed-ips',
    (stale?.allowedIps ?? ranges).join(','),
    ...(endpoint ? ['endpoint', hostPort(endpoint)] : []),
  ];
  const has = stale ? `has the key ${stale.publicKey}` : 'has no peer';
  return {
    leg,
    at: from,
    text: `${device} on ${from.node.name} ${has} for ${to.node.name}, whose key is ${key}.`,
    repair: ranges.length > 0 ? setPeer(leg, key, settings, stale) : undefined,
  };
}

function endpointProblem(leg: Leg, entry: WireguardPeer): Problem | undefined {
  const { from, to, device, port } = leg;
  const { endpoint } = entry;
  const known = addressesOf(to);
  const address = leg.isOperators ? to.node.kube?.externalIps[0] : to.endpoint;
  // An operator's peer may well be behind NAT, at an address and port that no table shows.
  const wrongAddress = endpoint ? address !== undefined && !known.includes(endpoint.address) : !leg.isOperators;
  const wrongPort = endpoint && port !== undefined && endpoint.port !== port && known.includes(endpoint.address);
  const right = wrongAddress ? address : endpoint?.address;
  if (handshakeOf(leg) === 'fresh' || !(wrongAddress || wrongPort) || right === undefined) return undefined;
  const target = hostPort({ address: right, port: port ?? endpoint?.port ?? 51820 });
  const text = `${device} on ${from.node.name} has ${endpoint ? `the endpoint ${hostPort(endpoint)}` : 'no endpoint'} for ${to.node.name}, which is at ${target}.`;
  return { leg, at: from, text, repair: setPeer(leg, entry.publicKey, ['endpoint', target]) };
}

function problemOf(view: ClusterView, leg: Leg): Problem | undefined {
  const { from, to, device, key, entry, chosen, ranges } = leg;
  if (!entry && key !== undefined) return keyProblem(view, leg, key);
  if (!entry && !chosen && ranges.length > 0)
    return {
      leg,
      at: from,
      text: `No peer of ${device} on ${from.node.name} allows ${listOf(ranges)}, of ${to.node.name}.`,
    };
  const peer = entry ?? chosen;
  if (!peer) return undefined;
  const barred = ranges.filter((range, index) => (index === 0 ? chosen !== peer : !bestAllowing([peer], range)));
  if (barred.length === 0) return endpointProblem(leg, peer);
  const allowed = peer.allowedIps.join(', ') || 'nothing';
  const text = `${device} on ${from.node.name} allows ${allowed} for ${to.node.name} (${peer.publicKey}); its allowed IPs lack ${listOf(barred)}.`;
  const repair = {
    ...setPeer(leg, peer.publicKey, ['allowed-ips', [...peer.allowedIps, ...barred].join(',')]),
    undo: setPeer(leg, peer.publicKey, ['allowed-ips', peer.allowedIps.join(',')]).commands,
  };
  return { leg, at: from, text, repair };
}

function keep(view: ClusterView, problems: readonly Problem[]): FixStep[] {
  const agents = problems.filter(({ leg }) => !leg.isOperators);
  const files = distinct(
    problems
      .filter(({ leg }) => leg.isOperators)
      .map(({ leg }) => `/etc/wireguard/${leg.device}.conf on ${leg.from.node.name}`),
  );
  return [
    ...restartAgent(
      view,
      namesOf(agents.map(({ at }) => at)),
      agents.every(({ repair }) => repair) ? 'lasting' : 'now',
    ),
    ...(files.length > 0
      ? [
          elsewhere({
            purpose: 'lasting',
            title: `Correct the peer in ${listOf(files)}, or in the tool that writes it`,
            disruption: 'None.',
          }),
        ]
      : []),
  ];
}

function wrongSettings(view: ClusterView, problems: readonly Problem[]): Cause {
  // Where every peer has the same wrong idea of one node, it is that node that has changed.
  const byReceiver = groupBy(problems, ({ leg }) => leg.to);
  const hasChanged = ({ leg }: Problem): boolean => {
    const holders = byReceiver.get(leg.to) ?? [];
    return (
      leg.isOperators &&
      !leg.entry &&
      holders.length > 1 &&
      holders.every((other) => other.leg.chosen && other.leg.chosen.publicKey === leg.chosen?.publicKey)
    );
  };
  const nodes = namesOf(problems.map((problem) => (hasChanged(problem) ? problem.leg.to : problem.at)));
  const devices = listOf(distinct(problems.map(({ leg }) => leg.device)));
  return {
    severity: 'critical',
    confidence: 'confirmed',
    nodes,
    summary: `A key, endpoint or allowed range of the WireGuard device ${devices} does not fit on ${listOf(nodes)}.`,
    evidence: [...new Map(problems.map(({ at, text }) => [text, { node: at.node.name, text }])).values()],
    fix: [
      ...onNodes(
        { purpose: 'now', title: 'Correct the peer', disruption: 'None.' },
        problems.flatMap(({ repair }) => repair ?? []),
      ),
      ...keep(view, problems),
    ],
    explains: probesOf(problems.map(({ leg }) => leg.cut)),
  };
}

function noHandshake(legs: readonly Leg[]): Cause {
  const nodes = fewestNodes(legs);
  const entries = legs.map(({ entry, chosen }) => entry ?? chosen);
  const ports = listOf(distinct(legs.map(({ port }, index) => port ?? entries[index]?.endpoint?.port)).map(String));
  const evidence = legs.slice(0, MOST_DETAILS).map(({ from, to, device }, index) => {
    const { endpoint, publicKey } = entries[index] ?? {};
    return {
      node: from.node.name,
      text: `${device} on ${from.node.name} has had no handshake with ${to.node.name} (${publicKey}, ${endpoint ? `at ${hostPort(endpoint)}` : 'no endpoint'}) for over three minutes.`,
    };
  });
  const work = legs.map(({ from, device }) => ({ node: from.node.name, commands: [sh`wg show ${device}`] }));
  return {
    severity: 'critical',
    confidence: 'likely',
    nodes,
    summary: `WireGuard gets no handshake with ${listOf(nodes)}: UDP port ${ports} is blocked, or a pre-shared key differs.`,
    evidence: [{ text: `Keys and allowed ranges fit, and traffic is waiting: ${pathsText(legs)}.` }, ...evidence],
    toConfirm: `Watch for UDP port ${ports} on both nodes with tcpdump. If it arrives, compare their pre-shared keys.`,
    fix: [
      elsewhere({
        purpose: 'now',
        title: `Admit UDP port ${ports} between ${listOf(nodes)} and the other nodes, in the security group or firewall between them`,
        disruption: 'None.',
      }),
      ...onNodes(
        {
          purpose: 'investigate',
          title: 'Watch the handshakes',
          disruption: 'None.',
          verify: 'The latest handshake is under two minutes old.',
        },
        work,
      ),
    ],
    explains: probesOf(legs.map(({ cut }) => cut)),
  };
}

/** A handshake cannot be expected where the hosts do not meet, which is another rule's finding. */
function shouldShakeHands(view: ClusterView, leg: Leg): boolean {
  const directions = [leg, reversed(leg)];
  if (!leg.isOperators)
    return (
      hostsConnect(view, leg) !== false && !directions.some((pair) => reachesEndpoint(view, 'host', pair) === false)
    );
  const outer = directions.flatMap((pair) =>
    resultsOf(view, 'host', pair).filter(({ address }) => address && address !== pair.to.endpoint),
  );
  return outer.length === 0 || outer.some(({ ok }) => ok);
}

export const wireguardPeerBroken: Rule = {
  id: 'wireguard-peer-broken',
  title: 'A WireGuard peer does not fit',
  group: 'overlay',
  firesWhen:
    "Pod traffic fails through the CNI's WireGuard device or the operator's own, and a key, endpoint, handshake or allowed range does not fit.",
  lookAlikes: [
    'A handshake under three minutes old, or an older one on an idle peer.',
    'An endpoint that has roamed, and spokes that reach each other through a hub.',
  ],
  remedy:
    "Correct the peer with wg set, and keep it by restarting the CNI's agent or in the device's configuration. With no handshake, admit its UDP port.",
  needs: { node: ['wireguardDevices', 'wireguardPeers'] },
  causedByUpgradeOf: ['cni'],
  check({ view, unexplained }) {
    const breaks = breaksIn(view, unexplained).filter(
      (cut) => (cut.from.node.has('wireguardPeers') || cut.to.node.has('wireguardPeers')) && isDeadBothWays(view, cut),
    );
    const both = breaks
      .slice(0, MOST_LEGS / 2)
      .flatMap((cut) => [...legOf(view, cut, cut), ...legOf(view, cut, reversed(cut))]);
    const problems = both.flatMap((leg) => problemOf(view, leg) ?? []);
    const named = new Set(problems.map(({ leg }) => leg.cut));
    const silent = both.filter(
      (leg) => !named.has(leg.cut) && handshakeOf(leg) === 'stale' && shouldShakeHands(view, leg),
    );
    const causes = [
      ...(problems.length > 0 ? [wrongSettings(view, problems)] : []),
      ...(silent.length > 0 ? [noHandshake(silent)] : []),
    ];
    const unread = probesOf(breaks.slice(MOST_LEGS / 2));
    return causes.map((cause, index) => (index === 0 ? { ...cause, explains: [...cause.explains, ...unread] } : cause));
  },
};
