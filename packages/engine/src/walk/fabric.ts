// The network between nodes. No table shows it, so it is assumed to deliver to the node that has the address.

import { knownDevice } from '../cni/index.ts';
import { contains, distinct, familyOf, isPrivate, isPublic, type NodeView } from '../view/index.ts';
import {
  addressesOf,
  type DeviceKind,
  deviceKind,
  devicesHolding,
  internalAddress,
  isDown,
  subnetOf,
} from './devices.ts';
import type { Journey, Next, StepTo } from './journey.ts';
import { hostAddresses } from './owners.ts';
import { headersOf, mirrored, type Packet, scrubbed, tupleKey } from './packet.ts';
import { isLocal, localRoute, lookupRoute, routesFact, sourceFor } from './route.ts';

/** A device takes this much more than its MTU, to leave room for a VLAN tag. */
const MTU_SLACK = 4;
/** Any address that only a default route covers. */
const FAR_AWAY = { 4: '192.0.0.8', 6: '2001:2::1' };

export function deviceTowards(node: NodeView, destination: string, source?: string): string | undefined {
  const result = lookupRoute(node, { destination, source });
  return result.kind === 'route' && result.choice.route.type === undefined ? result.choice.device : undefined;
}

/** Where a packet for one of a node's own addresses comes in. */
function arrivalDevice(node: NodeView, address: string, source: string): string | undefined {
  const holder = devicesHolding(node, address)[0] ?? localRoute(node, address)?.device;
  const isOnWire = holder !== undefined && holder !== 'lo' && node.link(holder)?.kind !== 'dummy';
  return isOnWire ? holder : deviceTowards(node, source);
}

/** The address that 1:1 NAT in front of a node leads to. */
function addressBehindNat(node: NodeView, outer: string): string {
  const family = familyOf(outer);
  if (!node.has('addresses') && !node.has(routesFact(family))) return outer;
  const result = lookupRoute(node, { destination: FAR_AWAY[family] });
  const own = result.kind === 'route' ? sourceFor(node, result.choice, FAR_AWAY[family]) : undefined;
  return own ?? internalAddress(node, family) ?? outer;
}

/** The packet as it arrives, after any 1:1 NAT in front of its sender and its recipient. */
function afterNat(journey: Journey, packet: Packet, recipient: NodeView, sender?: NodeView): Packet {
  const restored = journey.fabricNat.get(tupleKey(packet));
  if (restored) return { ...packet, ...restored };
  const isOutward =
    sender && isPrivate(packet.source) && isPublic(packet.destination) && isLocal(sender, packet.source);
  const isSendersNat = (address: string): boolean =>
    sender !== undefined && familyOf(address) === packet.family && isPublic(address) && !isLocal(sender, address);
  const source = (isOutward && hostAddresses(sender).find(isSendersNat)) || packet.source;
  const destination = isLocal(recipient, packet.destination)
    ? packet.destination
    : addressBehindNat(recipient, packet.destination);
  const arriving = { ...packet, source, destination };
  journey.fabricNat.set(tupleKey(mirrored(arriving)), mirrored(packet));
  return arriving;
}

/** Whether the node's own network is also its pods', as in a VPC. */
function isOnNodeNetwork(node: NodeView, podAddress: string): boolean {
  const devices = distinct(node.defaultRoutes(familyOf(podAddress))?.map(({ device }) => device) ?? []);
  return devices.some((device) =>
    addressesOf(node, device, familyOf(podAddress)).some((own) => contains(subnetOf(own), podAddress)),
  );
}

/** Whether a device shows that its CNI wraps all pod traffic. The kernel makes tunl0 unasked, and it shows nothing. */
function isOverlayDevice(device: string): boolean {
  const known = knownDevice(device);
  return (known?.kind === 'ipip' || known?.kind === 'wireguard') && !known.isCommon && !known.each;
}

function hasOverlay(node: NodeView): boolean {
  const isOverlay = (name: string): boolean => deviceKind(node, name) === 'vxlan' || isOverlayDevice(name);
  return node.entries('links')?.some(({ name }) => isOverlay(name)) ?? false;
}

function arriveAt(
  journey: Journey,
  node: NodeView,
  packet: Packet,
  device: string | undefined,
  sentMtu?: number,
): Next {
  const at = { node, stage: 'link', packet } as const;
  if (device === undefined) return { to: 'receive', node, packet };
  if (isDown(node, device))
    return journey.drop(at, { reason: 'device-down', device, missing: false }, `${device} is down`);
  const mtu = node.link(device)?.mtu ?? Number.POSITIVE_INFINITY;
  const size = Math.min(packet.size, sentMtu ?? packet.size);
  if (size <= mtu + MTU_SLACK) return { to: 'receive', node, packet, device };
  return journey.drop(
    at,
    { reason: 'mtu', device, mtu, size, signalled: false },
    `${size} bytes arrive on ${device}, whose MTU is ${mtu}`,
  );
}

function leaveCluster(journey: Journey, { node, packet, via }: StepTo<'transmit'>, device: string): Next {
  const at = { stage: 'fabric', packet } as const;
  if (journey.direction === 'request') {
    journey.record.exit = {
      node: node.name,
      device,
      source: packet.source,
      translated: packet.source !== journey.sender,
      via,
    };
  }
  const expected = journey.direction === 'request' ? journey.flow.to : journey.flow.from;
  if (expected.kind === 'pod' || expected.kind === 'host')
    return journey.unknown(at, `No node is known to have ${packet.destination}`);
  journey.pass(at, `It leaves the cluster from ${node.name}, with the source ${packet.source}`);
  return { to: 'arrive', place: { kind: 'outside', address: packet.destination }, packet: scrubbed(packet) };
}

/** A node's address on a tunnel or a pod bridge is no better known to the network than a pod's. */
function isInnerAddress(node: NodeView, address: string, sentBy: DeviceKind): boolean {
  const kinds = devicesHolding(node, address).map((device) => deviceKind(node, device));
  return (
    kinds.length > 0 &&
    kinds.every((kind) => kind !== 'plain' && kind !== 'bridge' && kind !== 'opaque' && kind !== sentBy)
  );
}

/** A pod's address, sent bare to something that is not its node. */
function crossToPod(
  journey: Journey,
  { node, packet, via }: StepTo<'transmit'>,
  device: string,
  owner: NodeView,
): Next {
  const at = { stage: 'fabric', packet } as const;
  const sent = `It leaves ${device} for ${via.gateway ?? 'its link'} with no tunnel`;
  if (isOnNodeNetwork(owner, packet.destination))
    journey.pass(at, `The network takes it from ${node.name} to ${owner.name}`);
  else journey.unknown(at, `${sent}; it arrives only if the network routes ${packet.destination} to ${owner.name}`);
  if (hasOverlay(node) || journey.wrappings.length > 0) return undefined;
  const sameTunnel = node.link(device)?.kind === 'tun' && owner.link(device) ? device : undefined;
  const arrival =
    sameTunnel ?? deviceTowards(owner, internalAddress(node, packet.family) ?? packet.source, packet.destination);
  return arriveAt(journey, owner, scrubbed(packet), arrival, node.link(device)?.mtu);
}

export function crossFabric(journey: Journey, step: StepTo<'transmit'>, device: string): Next {
  const { node, packet, via } = step;
  const gatewayOwner = via.gateway === undefined ? undefined : journey.hostOwner(via.gateway);
  const router =
    gatewayOwner !== node && gatewayOwner && via.gateway && isLocal(gatewayOwner, via.gateway)
      ? gatewayOwner
      : undefined;
  const podOwner = journey.wrappings.length > 0 ? undefined : journey.podOwner(packet.destination);
  const recipient = router ?? journey.wrappings.at(-1)?.recipient ?? podOwner ?? journey.hostOwner(packet.destination);
  const tunnels = journey.wrappings.map(({ kind, device, via }) => ({ kind, device, via }));
  journey.record.crossings.push({
    direction: journey.direction,
    from: node.name,
    to: recipient?.name,
    device,
    via,
    packet: headersOf(packet),
    tunnels,
  });

  if (!recipient) return leaveCluster(journey, step, device);
  if (recipient === node) {
    if (!podOwner)
      return journey.unknown(
        { stage: 'fabric', packet },
        `Whether NAT turns ${packet.destination} back to its own node is not known`,
      );
    const text = `${packet.destination} is a pod of this node, yet its route leads out through ${device}`;
    return journey.drop({ node, stage: 'link', packet }, { reason: 'misrouted', expectedNode: node.name }, text);
  }
  const isInner = podOwner !== undefined || isInnerAddress(recipient, packet.destination, deviceKind(node, device));
  if (!router && isInner) return crossToPod(journey, step, device, recipient);
  const arriving = scrubbed(router ? packet : afterNat(journey, packet, recipient, node));
  const nat =
    arriving.destination === packet.destination
      ? ''
      : `, where NAT makes ${packet.destination} ${arriving.destination}`;
  journey.pass(
    { stage: 'fabric', packet: arriving },
    `The network takes it from ${node.name} to ${recipient.name}${nat}`,
  );
  const arrival = arrivalDevice(recipient, (router && via.gateway) || arriving.destination, arriving.source);
  return arriveAt(journey, recipient, arriving, arrival, node.link(device)?.mtu);
}

/** From an outside address: a request, or the reply to one that left. */
export function enterCluster(journey: Journey, { packet }: StepTo<'enter-cluster'>): Next {
  const at = { stage: 'fabric', packet } as const;
  const podOwner = journey.podOwner(packet.destination);
  const { exit } = journey.record;
  const node = podOwner ?? journey.node(exit?.node) ?? journey.hostOwner(packet.destination);
  if (!node) return journey.unknown(at, `No node is known to have ${packet.destination}`);
  if (podOwner && !isOnNodeNetwork(node, packet.destination)) {
    journey.unknown(
      at,
      `${packet.destination} is a pod's address; it arrives only if the outside routes it to ${node.name}`,
    );
  } else journey.pass(at, `The network takes it to ${node.name}`);
  const arriving = podOwner || exit ? packet : afterNat(journey, packet, node);
  return arriveAt(journey, node, arriving, exit?.device ?? arrivalDevice(node, arriving.destination, packet.source));
}
