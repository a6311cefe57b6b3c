// A pod's own link: a veth that the node routes to, or a port of a bridge.
import type { IpFamily } from '@podpath/snapshot/wire';
import { knownDevice } from '../cni/index.ts';
import { addressIn, type ClusterView, contains, distinct, familyOf, type NodeView } from '../view/index.ts';
import { addressesOf, type DeviceKind, deviceKind, isBridge, isDown, subnetOf } from './devices.ts';
import { filter, filterThrough, type Passage } from './filter.ts';
import type { Journey, Next, StepTo } from './journey.ts';
import { knownPodOwner } from './owners.ts';
import { type Packet, scrubbed } from './packet.ts';
import { isLocal } from './route.ts';

const isCollectedByHand = ({ state }: ClusterView): boolean => state.collectedByHand === true;

export interface PodLink {
  device: string;
  kind: DeviceKind;
  /** What the route or the bridge covers. */
  range: string;
}

/** Inferred from the node's own way to the pod, since no fact ties a pod to a link. */
export function podLinkOf(node: NodeView, address: string): PodLink | undefined {
  const direct = (node.routesTo(address) ?? []).flatMap(({ table, type, gateway, device, destination }) =>
    table || type || !device || (gateway && !knownDevice(device)?.isRouter)
      ? []
      : { device, kind: deviceKind(node, device), range: destination },
  );
  const routed = direct.find(({ kind, range }) =>
    kind === 'plain' ? contains(address, range) : isBridge(kind) || kind === 'bpf' || kind === 'opaque',
  );
  if (routed) return routed;
  // A bridge that is down keeps its address, and loses its route.
  const bridges = node.entries('links')?.filter(({ name }) => deviceKind(node, name) === 'container-bridge') ?? [];
  const own = bridges
    .flatMap(({ name }) => addressesOf(node, name, familyOf(address)))
    .find((entry) => contains(subnetOf(entry), address));
  return own && { device: own.device, kind: 'container-bridge', range: subnetOf(own) };
}

/** An address to walk from or to, for a node's pods: its probe's, any known pod's, or else one of its range. */
export function podAddressOn(node: NodeView, family: IpFamily, others: readonly string[] = []): string | undefined {
  const inRange = (node.kube?.podCidrs ?? []).map((range) => addressIn(range, 2));
  return distinct([...node.podAddresses, ...others, ...inRange]).find((address) => familyOf(address) === family);
}

/** An address of this node's pods that no pod is known to have. That it has no link is no fault. */
export function isImaginedPod(journey: Journey, node: NodeView, address: string): boolean {
  const isEnd = [journey.flow.from, journey.flow.to].some(
    (end) => end.kind === 'pod' && end.address === address && end.node === node.name,
  );
  if (!isEnd || journey.ask(knownPodOwner, address) || isLocal(node, address)) return false;
  const link = podLinkOf(node, address);
  return !link || isDown(node, link.device);
}

/** The MTU inside the node's pods, as seen in one of them. */
function podMtuAllows(journey: Journey, node: NodeView, packet: Packet): boolean {
  const device = node.entries('podAddresses')?.find(({ address }) => node.podAddresses.includes(address))?.device;
  const mtu = node.entries('podLinks')?.find(({ name }) => name === device)?.mtu;
  if (device === undefined || mtu === undefined || packet.size <= mtu) return true;
  const text = `${packet.size} bytes do not fit the pod's ${device}, whose MTU is ${mtu}`;
  journey.drop(
    { node, stage: 'pod', packet },
    { reason: 'mtu', device, mtu, size: packet.size, signalled: false },
    text,
  );
  return false;
}

export function enterPod(journey: Journey, node: NodeView, packet: Packet, device?: string): Next {
  if (!podMtuAllows(journey, node, packet)) return undefined;
  const at = { node, stage: 'deliver', packet } as const;
  if (device && packet.source === packet.destination) {
    return journey.drop(
      at,
      { reason: 'martian-source', device },
      'It comes back to its own pod without being masqueraded',
    );
  }
  // It skips the hook that would have done this.
  if (!device) journey.connectionsOn(node).confirm(packet);
  if (device) journey.pass(at, `Pod ${packet.destination} takes it from ${device}`);
  else journey.unknown(at, `No link of pod ${packet.destination} is known, so it is assumed to arrive`);
  return {
    to: 'arrive',
    place: { kind: 'pod', node: node.name, address: packet.destination },
    packet: scrubbed(packet),
  };
}

/** Whether the bridge shows its packets to the IP firewall. */
function bridgeFiltering(journey: Journey, node: NodeView, family: IpFamily): { sysctl: string; isOn?: boolean } {
  const sysctl = `net.bridge.bridge-nf-call-${family === 4 ? 'iptables' : 'ip6tables'}`;
  const value = node.sysctl(sysctl);
  if (value !== undefined) return { sysctl, isOn: value !== '0' };
  // The setting exists only while br_netfilter is loaded. A pasted listing may just have left it out.
  const isWholeListing = journey.ask(isCollectedByHand)
    ? node.sysctl('net.netfilter.nf_conntrack_max') !== undefined
    : node.has('sysctls');
  return { sysctl, isOn: isWholeListing ? false : undefined };
}

export function passUpFromBridge(journey: Journey, node: NodeView, packet: Packet): boolean {
  return filter(journey, node, packet, { hook: 'input', layer: 'bridge', outDevice: '' }) !== undefined;
}

/** From one port of a bridge to another, with no routing. */
export function crossBridge(
  journey: Journey,
  node: NodeView,
  entering: Packet,
  device: string,
  isFiltered: boolean,
): Next {
  const inIp = { outDevice: device, bridge: 'crossed' } as const;
  const passages: Passage[] = [
    { hook: 'forward', layer: 'bridge' },
    { hook: 'forward', inDevice: device, ...inIp },
    { hook: 'postrouting', layer: 'bridge' },
    { hook: 'postrouting', inDevice: '', ...inIp },
  ];
  const packet = filterThrough(
    journey,
    node,
    entering,
    passages.filter(({ layer }) => isFiltered || layer),
  );
  if (!packet) return undefined;
  const at = { node, stage: 'bridge', packet } as const;
  const owner = journey.ownerOf(packet.destination);
  if (owner && owner !== node) {
    if (deviceKind(node, device) === 'bridge')
      return journey.unknown(at, `How ${device} reaches ${owner.name} is not in the tables`);
    const text = `${packet.destination} is on ${owner.name}, but ${device} here covers that address`;
    return journey.drop(at, { reason: 'misrouted', expectedNode: owner.name }, text);
  }
  journey.pass(at, `${device} switches it to another port${isFiltered ? '' : ', unseen by the firewall'}`);
  return enterPod(journey, node, packet, device);
}

function enterBridge(journey: Journey, node: NodeView, sent: Packet, { device, range }: PodLink): Next {
  const isOnLink = contains(range, sent.destination) && !isLocal(node, sent.destination);
  const { sysctl, isOn } = bridgeFiltering(journey, node, sent.family);
  const packet = filter(journey, node, sent, { hook: 'prerouting', layer: 'bridge', outDevice: '' });
  if (!packet) return undefined;
  if (isOnLink && isOn === undefined) {
    journey.unknown(
      { node, stage: 'bridge', packet },
      `${sysctl} was not collected, and is assumed to be 1`,
      'sysctls',
    );
  }
  if (!isOnLink || isOn !== false)
    return { to: 'receive', node, packet, device, bridge: { isOnLink, isFiltered: isOn !== false } };
  journey.unfilteredBridge = { node, bridge: device, sysctl };
  return crossBridge(journey, node, packet, device, false);
}

export function leavePod(journey: Journey, { node, packet }: StepTo<'leave-pod'>): Next {
  const at = { node, stage: 'pod', packet } as const;
  if (packet.source === packet.destination) {
    journey.pass(at, 'It never leaves the pod');
    return { to: 'arrive', place: { kind: 'pod', node: node.name, address: packet.source }, packet };
  }
  if (!podMtuAllows(journey, node, packet)) return undefined;
  const link = podLinkOf(node, packet.source);
  if (!link || isImaginedPod(journey, node, packet.source)) {
    if (node.os === 'windows' || !node.routesTo(packet.source)) return { to: 'guess', node, packet };
    journey.unknown(at, `No link of pod ${packet.source} is known`);
    return { to: 'receive', node, packet, device: link?.device };
  }
  const { device, kind } = link;
  if (isDown(node, device))
    return journey.drop(at, { reason: 'device-down', device, missing: false }, `The pod's link, ${device}, is down`);
  journey.pass(at, `Pod ${packet.source} sends it to ${device}`);
  if (kind === 'bpf' || kind === 'opaque') return { to: 'datapath', node, packet, device };
  return isBridge(kind) ? enterBridge(journey, node, packet, link) : { to: 'receive', node, packet, device };
}
