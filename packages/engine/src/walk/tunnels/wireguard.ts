import type { WireguardDevice, WireguardPeer } from '@podpath/snapshot/wire';
import { contains, type NodeView, parseCidr } from '../../view/index.ts';
import { internalAddress, isDown } from '../devices.ts';
import { crossFabric } from '../fabric.ts';
import type { Journey, Next, StepTo } from '../journey.ts';
import { wireguardOwner } from '../owners.ts';
import { scrubbed } from '../packet.ts';
import { ipHeaderSize, unwrap, wrap } from './wrap.ts';

/** UDP, and WireGuard's header and tag. */
const OVERHEAD = 40;
/** WireGuard refuses a session that is older. */
const SESSION_SECONDS = 180;

function deviceNamed(node: NodeView, name: string): WireguardDevice | undefined {
  return node.entries('wireguardDevices')?.find(({ device }) => device === name);
}

/** Cryptokey routing: the peer whose allowed IPs cover the address most narrowly. */
function peerFor(node: NodeView, device: string, address: string): WireguardPeer | undefined {
  const covering = (node.entries('wireguardPeers') ?? [])
    .filter((peer) => peer.device === device)
    .flatMap((peer) =>
      peer.allowedIps
        .filter((range) => contains(range, address))
        .map((range) => ({ peer, length: parseCidr(range)?.length ?? 0 })),
    );
  return covering.toSorted((a, b) => b.length - a.length)[0]?.peer;
}

/** Cannot tell where the tunnel leads, so treats it as part of the network. */
function crossUnseen(journey: Journey, step: StepTo<'transmit'>, device: string): Next {
  const { node, packet } = step;
  const owner = journey.podOwner(packet.destination);
  if (!owner || owner === node) return crossFabric(journey, step, device);
  return { to: 'receive', node: owner, packet: scrubbed(packet), device };
}

export function enterWireguard(journey: Journey, step: StepTo<'transmit'>, device: string): Next {
  const { node, packet } = step;
  const at = { node, stage: 'encapsulate', packet } as const;
  const own = deviceNamed(node, device);
  if (!own || !node.has('wireguardPeers')) {
    journey.unknown(at, `The peers of ${device} were not collected`, 'wireguardPeers');
    return crossUnseen(journey, step, device);
  }
  const address = packet.destination;
  const peer = peerFor(node, device, address);
  const cause = { reason: 'wireguard', device, address, peer, peerNode: journey.ownerOf(address)?.name } as const;
  if (!peer)
    return journey.drop(
      at,
      { ...cause, problem: 'allowed-ips' },
      `No peer of ${device} has ${address} among its allowed IPs`,
    );
  const recipient =
    journey.ask(wireguardOwner, peer.publicKey) ?? (peer.endpoint && journey.hostOwner(peer.endpoint.address));
  // A peer that has just called has thereby told its address.
  const heardFrom = journey.direction === 'reply' && recipient ? internalAddress(recipient, packet.family) : undefined;
  const endpoint = peer.endpoint?.address ?? heardFrom;
  if (!endpoint)
    return journey.drop(
      at,
      { ...cause, problem: 'no-endpoint' },
      `${device} has no endpoint for the peer that has ${address}`,
    );
  if (!recipient || recipient === node) {
    journey.unknown(at, `${device} sends it to ${endpoint}, a peer that is no known node`);
    return crossUnseen(journey, step, device);
  }
  return wrap(
    journey,
    step,
    { kind: 'wireguard', device, recipient, endpoint, peer },
    {
      protocol: 'udp',
      sourcePort: own.port,
      destinationPort: peer.endpoint?.port,
      overhead: ipHeaderSize(endpoint) + OVERHEAD,
      mark: own.mark ?? 0,
      entry: `peer ${peer.publicKey} allowed ips ${peer.allowedIps.join(', ')}`,
    },
  );
}

export function leaveWireguard(journey: Journey, step: StepTo<'decapsulate'>): Next {
  const { node, packet, wrapping } = step;
  const { sender, inner, peer: dialled } = wrapping;
  const at = { node, stage: 'decapsulate', packet } as const;
  const devices = node.entries('wireguardDevices');
  if (!devices || !node.has('wireguardPeers')) {
    journey.unknown(at, 'Its WireGuard peers were not collected', 'wireguardPeers');
    return unwrap(journey, step, wrapping.device, 0);
  }
  const own = devices.find(({ publicKey }) => publicKey === dialled?.publicKey);
  const device = own?.device ?? wrapping.device;
  if (devices.length === 0 || isDown(node, device)) {
    return journey.drop(
      at,
      { reason: 'device-down', device, missing: !own },
      `${device} is ${own ? 'down' : 'missing'}`,
    );
  }
  const cause = { reason: 'wireguard', device, address: inner.source, peerNode: sender.name } as const;
  if (!own)
    return journey.drop(
      at,
      { ...cause, problem: 'key', peer: dialled },
      `${sender.name} expects the key ${dialled?.publicKey}, which no device here has`,
    );
  // NAT may map ports as well as addresses.
  const isDirect = wrapping.endpoint === packet.destination;
  if (isDirect && own.port && packet.destinationPort && own.port !== packet.destinationPort) {
    const text = `${sender.name} sends to port ${packet.destinationPort}, and ${device} listens on ${own.port}`;
    return journey.drop(at, { ...cause, problem: 'port', peer: dialled }, text);
  }
  const senderKey = deviceNamed(sender, wrapping.device)?.publicKey;
  const peer = node
    .entries('wireguardPeers')
    ?.find((entry) => entry.device === device && entry.publicKey === senderKey);
  if (!peer)
    return journey.drop(at, { ...cause, problem: 'key' }, `${device} has no peer with the key of ${sender.name}`);
  if (peerFor(node, device, inner.source) !== peer) {
    return journey.drop(
      at,
      { ...cause, problem: 'allowed-ips', peer },
      `${inner.source} is not among the allowed IPs of ${sender.name} on ${device}`,
    );
  }
  return unwrap(journey, step, device, 0);
}

/** WireGuard keeps one UDP flow both ways. After a recent handshake it is established, whoever opened it. */
export function noteOpenSession(journey: Journey, { node, packet }: StepTo<'receive'>): void {
  const wrapping = journey.wrappings.at(-1);
  if (wrapping?.kind !== 'wireguard' || wrapping.recipient !== node) return;
  const age = wrapping.sender.gauges?.handshakeAges?.[wrapping.peer?.publicKey ?? ''];
  if (typeof age === 'number' && age < SESSION_SECONDS) journey.connectionsOn(node).establish(packet);
}
