// A packet leaves by a device: into a pod, into a tunnel, or onto the network.

import { deviceKind, isBridge, isDown } from './devices.ts';
import { crossFabric } from './fabric.ts';
import { filterThrough, type Passage } from './filter.ts';
import type { Journey, Next, StepTo } from './journey.ts';
import { enterPod, podLinkOf } from './pods.ts';
import { dropUnserved, isUntranslated } from './service.ts';
import { enterIpip } from './tunnels/ipip.ts';
import { enterVxlan } from './tunnels/vxlan.ts';
import { enterWireguard } from './tunnels/wireguard.ts';
import { enterDatapath } from './unseen.ts';

function fitsMtu(journey: Journey, { node, packet, via }: StepTo<'transmit'>, device: string): boolean {
  const at = { node, stage: 'link', packet } as const;
  const mtu = via.route.mtu ?? node.link(device)?.mtu;
  if (mtu === undefined && journey.flow.size !== undefined)
    journey.unknown(at, `The MTU of ${device} was not collected`, 'links');
  if (mtu === undefined || packet.size <= mtu) return true;
  const misfit = `${packet.size} bytes do not fit ${device}, whose MTU is ${mtu}`;
  const tunnel = journey.wrappings.at(-1)?.kind;
  // Only IPIP copies "do not fragment" to its outer packet.
  if (tunnel && tunnel !== 'ipip') {
    journey.unknown(at, `${misfit}. It is sent in fragments, which many networks drop`);
    return true;
  }
  journey.drop(at, { reason: 'mtu', device, mtu, size: packet.size, signalled: true }, misfit);
  return false;
}

export function transmit(journey: Journey, routed: StepTo<'transmit'>): Next {
  const { node, via } = routed;
  const { device } = via;
  const at = { node, stage: 'link', packet: routed.packet } as const;
  // A node that serves as the gateway has service rules of its own.
  const goesToNode = via.gateway !== undefined && journey.hostOwner(via.gateway) !== undefined;
  if (isUntranslated(journey, routed.packet) && !goesToNode) return dropUnserved(journey, at, 'no-service-rule');
  if (!device || via.route.type) return journey.unknown(at, 'The route does not say where the packet goes');
  if (isDown(node, device) || via.route.linkDown) {
    return journey.drop(at, { reason: 'device-down', device, missing: false }, `${device} is down`);
  }
  if (!fitsMtu(journey, routed, device)) return undefined;

  const kind = deviceKind(node, device);
  const inBridge: Passage[] = isBridge(kind)
    ? [
        { hook: 'output', layer: 'bridge', inDevice: '' },
        { hook: 'postrouting', layer: 'bridge' },
      ]
    : [];
  const packet = filterThrough(journey, node, routed.packet, [
    { hook: 'postrouting', layer: { device }, outDevice: device },
    ...inBridge,
  ]);
  if (!packet) return undefined;
  const step = { ...routed, packet };
  if (kind === 'vxlan') return enterVxlan(journey, step, device);
  if (kind === 'ipip') return enterIpip(journey, step, device);
  if (kind === 'wireguard') return enterWireguard(journey, step, device);
  if (kind === 'bpf' || kind === 'opaque') return enterDatapath(journey, step, device);

  const owner = journey.ownerOf(via.gateway ?? packet.destination);
  const isPodLink = !via.gateway && podLinkOf(node, packet.destination)?.device === device;
  if (isPodLink && (owner === node || (!owner && kind === 'container-bridge')))
    return enterPod(journey, node, packet, device);
  if (kind !== 'container-bridge') return crossFabric(journey, step, device);
  const expectedNode = journey.ownerOf(packet.destination)?.name;
  return journey.drop(
    at,
    { reason: 'misrouted', expectedNode },
    `${device} leads only to this node's own containers, not to ${packet.destination}`,
  );
}
