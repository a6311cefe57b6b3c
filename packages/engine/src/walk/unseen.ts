// Where a node forwards by something that the facts do not show, the walk says so and picks the packet up further on.

import { knownDevice } from '../cni/index.ts';
import type { NodeView } from '../view/index.ts';
import { translate } from './conntrack.ts';
import { bpfTunnelOn, byMaps, deviceIntoStack, doubtAboutDatapath, intoBpfTunnel } from './datapath.ts';
import { internalAddress } from './devices.ts';
import { deviceTowards } from './fabric.ts';
import type { Journey, Next, StepTo } from './journey.ts';
import { type Packet, scrubbed } from './packet.ts';
import { lookupRoute, routesFact } from './route.ts';
import { assumeBackend, isUntranslated } from './service.ts';

function noteUnseen(journey: Journey, node: NodeView, packet: Packet, device: string): void {
  const known = knownDevice(device);
  const isBpf = known?.kind === 'bpf';
  const text = `What ${isBpf ? `${known.maker}'s BPF programs` : 'Open vSwitch'} would do with it does not show in the tables`;
  const missing = (['ipcache', 'agentStatus'] as const).filter((fact) => isBpf && !node.has(fact));
  journey.unknown({ node, stage: 'link', packet }, text, ...missing);
}

/** Marks the step unknown, unless the datapath's agent has reported its maps and is well. */
function noteDatapath(journey: Journey, node: NodeView, packet: Packet, device: string): void {
  const doubt = doubtAboutDatapath(node);
  if (!node.has('ipcache')) noteUnseen(journey, node, packet, device);
  else if (doubt) journey.unknown({ node, stage: 'link', packet }, doubt);
}

/** Translates a service address, and its reply, as the unseen rules would. */
function withAssumedNat(journey: Journey, node: NodeView, arriving: Packet): Packet | undefined {
  const connections = journey.connectionsOn(node);
  const tracked = connections.track(arriving);
  const bound = isUntranslated(journey, tracked) ? assumeBackend(journey, node, tracked) : tracked;
  if (!bound) return undefined;
  const packet = translate(translate(bound, 'destination'), 'source');
  if (bound !== tracked) connections.confirm(packet);
  return scrubbed(packet);
}

function arriveAssumed(journey: Journey, node: NodeView, packet: Packet): Next {
  const kind = journey.podOwner(packet.destination) === node ? 'pod' : 'host';
  journey.unknown({ node, stage: 'deliver', packet }, `It is assumed to reach ${packet.destination}`);
  return { to: 'arrive', place: { kind, node: node.name, address: packet.destination }, packet };
}

/** Skips to the node that has the destination, and to the device by which that node would answer. */
function skipToOwner(journey: Journey, node: NodeView, packet: Packet): Next {
  const owner = journey.ownerOf(packet.destination);
  if (owner === node) return arriveAssumed(journey, node, packet);
  return owner && { to: 'receive', node: owner, packet, device: deviceTowards(owner, packet.source) };
}

/** A Windows node, or one whose routes were not collected. */
export function guess(journey: Journey, { node, packet: outermost }: StepTo<'guess'>): Next {
  const at = { node, stage: 'route', packet: outermost } as const;
  if (node.os === 'windows') journey.unknown(at, 'Windows forwards by HNS policies, which the walk does not follow');
  else journey.unknown(at, 'Its routes were not collected', routesFact(outermost.family));
  const inner = journey.wrappings.splice(0)[0]?.inner ?? outermost;
  const source = inner.source || internalAddress(node, inner.family);
  if (!source) return undefined;
  journey.sender ||= source;
  const packet = withAssumedNat(journey, node, { ...scrubbed(inner), source });
  return packet && skipToOwner(journey, node, packet);
}

/** The node's routes hand the packet to BPF or Open vSwitch. A tunnel of BPF's still crosses both nodes' firewalls. */
export function enterDatapath(journey: Journey, step: StepTo<'transmit'>, device: string): Next {
  const { node, packet } = step;
  noteDatapath(journey, node, packet, device);
  const mapped = byMaps(journey, step, device);
  if (mapped !== 'unseen') return mapped;
  noteUnseen(journey, node, packet, device);
  const recipient = journey.ownerOf(packet.destination);
  const endpoint = recipient && internalAddress(recipient, 4);
  if (!recipient || recipient === node || !bpfTunnelOn(node) || !endpoint)
    return skipToOwner(journey, node, scrubbed(packet));
  return intoBpfTunnel(journey, step, { recipient, endpoint });
}

/** From a pod or a tunnel into such a datapath, which keeps what is for its own pods away from the node's stack. */
export function fromDatapath(journey: Journey, { node, packet: arriving, device }: StepTo<'datapath'>): Next {
  noteDatapath(journey, node, arriving, device);
  const packet = withAssumedNat(journey, node, arriving);
  if (!packet) return undefined;
  const result = lookupRoute(node, packet);
  // With a tunnel, BPF finds pods in maps of its own, so their packets do not need the host's routes.
  const isInMaps = bpfTunnelOn(node) !== undefined && journey.podOwner(packet.destination) !== undefined;
  const staysInside =
    result.kind === 'route' &&
    !result.choice.route.type &&
    (isInMaps || knownDevice(result.choice.device)?.kind === 'bpf');
  if (!staysInside) return { to: 'receive', node, packet, device: deviceIntoStack(journey, node, packet) };
  return enterDatapath(journey, { to: 'transmit', node, packet, via: result.choice }, device);
}
