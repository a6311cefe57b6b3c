// Comparing a sender's WireGuard entry for a peer with that peer's own key, address and ranges.
import type { WireguardDevice, WireguardPeer } from '@podpath/snapshot/wire';
import { type Attachment, cniOf, localAddresses, tunnelBetween } from '../../../cni/index.ts';
import { type NodeCommands, sh } from '../../../fixes/index.ts';
import { type ClusterView, contains, distinct, listOf, type NodeView, parseCidr } from '../../../view/index.ts';
import type { Break, Pair } from './breaks.ts';

/** One direction of a failing pair, through WireGuard. */
export interface Leg extends Pair {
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

export interface Problem {
  leg: Leg;
  at: Attachment;
  text: string;
  repair?: NodeCommands;
  /** An endpoint may have roamed. After a recent handshake it counts only if the way back is wrong too. */
  isWeak?: boolean;
}

/** WireGuard renews a session in use every two minutes, and gives it up after three. */
const SESSION_SECONDS = 180;
export const hostPort = ({ address, port }: { address: string; port: number }): string =>
  `${address.includes(':') ? `[${address}]` : address}:${port}`;
const wireguardOf = (node: NodeView, device: string | undefined): WireguardDevice | undefined =>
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

export function legOf(view: ClusterView, cut: Break, { from, to }: Pair): Leg[] {
  const cni = cniOf(view);
  const tunnel = tunnelBetween(cni, from, to);
  const isOperators = tunnel?.kind !== 'wireguard';
  const device = isOperators ? operatorsDevice({ from, to }) : tunnel.device;
  if (device === undefined || !wireguardOf(from.node, device)) return [];
  const published = isOperators ? undefined : tunnelBetween(cni, to, from);
  const remote = wireguardOf(to.node, isOperators ? operatorsDevice({ from: to, to: from }) : device);
  const carriesPods = isOperators ? tunnel === undefined : !tunnel.allowsSingleAddresses;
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

export function handshakeOf({ from, entry, chosen }: Leg): 'fresh' | 'stale' | undefined {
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
  if (!(wrongAddress || wrongPort) || right === undefined) return undefined;
  const target = hostPort({ address: right, port: port ?? endpoint?.port ?? 51820 });
  const text = `${device} on ${from.node.name} has ${endpoint ? `the endpoint ${hostPort(endpoint)}` : 'no endpoint'} for ${to.node.name}, which is at ${target}.`;
  return {
    leg,
    at: from,
    text,
    repair: setPeer(leg, entry.publicKey, ['endpoint', target]),
    isWeak: handshakeOf(leg) === 'fresh',
  };
}

export function problemOf(view: ClusterView, leg: Leg): Problem | undefined {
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
