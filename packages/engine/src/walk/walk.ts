// Follows the first packet of a connection, and its reply, through the collected tables as the kernels would.
import { type ClusterView, familyOf } from '../view/index.ts';
import { enterCluster } from './fabric.ts';
import { Journey, type Next, type Step, type StepTo } from './journey.ts';
import { transmit } from './link.ts';
import { hasPorts, mirrored, type Packet, scrubbed, socketAddress } from './packet.ts';
import { leavePod } from './pods.ts';
import { receive, send } from './stack.ts';
import { leaveIpip } from './tunnels/ipip.ts';
import { leaveVxlan } from './tunnels/vxlan.ts';
import { leaveWireguard, noteOpenSession } from './tunnels/wireguard.ts';
import type { Flow, Origin, Walk } from './types.ts';
import { fromDatapath, guess } from './unseen.ts';

/** A SYN with the usual options, under IPv6. */
const SMALL_PACKET_BYTES = 80;
/** VXLAN over WireGuard, by way of a node port on a third node, takes about 25. */
const MAX_STEPS = 64;
const LEAVE_TUNNEL = { vxlan: leaveVxlan, ipip: leaveIpip, wireguard: leaveWireguard };

function take(journey: Journey, step: Exclude<Step, StepTo<'arrive'>>): Next {
  switch (step.to) {
    case 'leave-pod':
      return leavePod(journey, step);
    case 'send':
      return send(journey, step);
    case 'receive':
      noteOpenSession(journey, step);
      return receive(journey, step);
    case 'transmit':
      return transmit(journey, step);
    case 'decapsulate':
      return LEAVE_TUNNEL[step.wrapping.kind](journey, step);
    case 'datapath':
      return fromDatapath(journey, step);
    case 'guess':
      return guess(journey, step);
    case 'enter-cluster':
      return enterCluster(journey, step);
  }
}

function departure(journey: Journey, place: Origin, packet: Packet): Next {
  if (place.kind === 'outside') return { to: 'enter-cluster', packet };
  const node = journey.node(place.node);
  if (!node) return journey.unknown({ stage: 'pod', packet }, `Nothing is known of node ${place.node}`);
  return { to: place.kind === 'pod' ? 'leave-pod' : 'send', node, packet };
}

function travel(journey: Journey, from: Origin, packet: Packet): StepTo<'arrive'> | undefined {
  let step = departure(journey, from, packet);
  for (let taken = 0; step && step.to !== 'arrive'; taken++) {
    if (taken >= MAX_STEPS && step.to === 'transmit') {
      const at = { node: step.node, stage: 'route', packet: step.packet } as const;
      return journey.drop(at, { reason: 'misrouted' }, `The routes to ${step.packet.destination} lead in a circle`);
    }
    if (taken >= 2 * MAX_STEPS) return journey.unknown({ stage: 'route', packet }, 'The walk goes in a circle');
    step = take(journey, step);
  }
  return step;
}

/** An address that several nodes hold can bring a packet to the wrong one. */
function isAtRightNode(journey: Journey, { place, packet }: StepTo<'arrive'>, end: Flow['to'] | Origin): boolean {
  const node = 'node' in place ? journey.node(place.node) : undefined;
  const wasRedirected = journey.direction === 'request' && journey.record.service !== undefined;
  if (!node || !('node' in end) || end.node === node.name || wasRedirected) return true;
  const text = `It ends on ${node.name}, which also has ${packet.destination}, and never reaches ${end.node}`;
  journey.drop({ node, stage: 'deliver', packet }, { reason: 'misrouted', expectedNode: end.node }, text);
  return false;
}

/** A client takes a reply only at its own address, and from the address and port that it called. */
function isRecognised(journey: Journey, { place, packet }: StepTo<'arrive'>, request: Packet): boolean {
  const isFromCalled = packet.source === request.destination && packet.sourcePort === request.destinationPort;
  if (isFromCalled && packet.destination === journey.sender) return true;
  const expected = socketAddress(request.destination, request.destinationPort);
  const flaw = isFromCalled
    ? `goes to ${packet.destination}, not ${journey.sender}`
    : `comes from ${socketAddress(packet.source, packet.sourcePort)}, not ${expected}`;
  const text = `The reply ${flaw}, so the client refuses it`;
  const node = 'node' in place ? journey.node(place.node) : journey.lastRoute?.node;
  const at = { stage: 'deliver', packet } as const;
  if (journey.unfilteredBridge) {
    const { node, bridge, sysctl } = journey.unfilteredBridge;
    journey.drop(
      { ...at, node, entry: `${sysctl} = ${node.sysctl(sysctl) ?? 'absent'}` },
      { reason: 'bridge-netfilter-off', sysctl, bridge },
      text,
    );
  } else if (node) journey.drop({ ...at, node }, { reason: 'reply-untranslated', expected }, text);
  else journey.unknown(at, text);
  return false;
}

export function firstPacket({ from, to, protocol = 'tcp', port, size = SMALL_PACKET_BYTES }: Flow): Packet {
  const family = familyOf(to.address);
  const packet: Packet = {
    family,
    protocol,
    source: from.address ?? '',
    destination: to.address,
    size,
    direction: 'request',
    mark: 0,
  };
  return hasPorts(packet) ? { ...packet, destinationPort: port } : packet;
}

function thereAndBack(journey: Journey): boolean {
  const { from, to } = journey.flow;
  const request = firstPacket(journey.flow);
  const delivered = travel(journey, from, request);
  if (!delivered || !isAtRightNode(journey, delivered, to)) return false;
  journey.direction = 'reply';
  journey.unfilteredBridge = undefined;
  const reply: Packet = { ...scrubbed(delivered.packet), ...mirrored(delivered.packet), direction: 'reply' };
  const answered = travel(journey, delivered.place, reply);
  return answered !== undefined && isAtRightNode(journey, answered, from) && isRecognised(journey, answered, request);
}

export function follow(journey: Journey): Walk {
  const completed = thereAndBack(journey);
  const undropped = completed && !journey.isDoubtful ? 'delivered' : 'unknown';
  return { outcome: journey.record.drop ? 'dropped' : undropped, ...journey.record, completed };
}

export function walk(view: ClusterView, flow: Flow): Walk {
  return follow(new Journey(view, flow));
}
