import { deviceKind, internalAddress, isDown } from '../devices.ts';
import type { Journey, Next, StepTo } from '../journey.ts';
import { farEnd, ipHeaderSize, unwrap, wrap } from './wrap.ts';

/** The far end is the route's gateway. A device with a fixed one is assumed to lead to the pod's node. */
export function enterIpip(journey: Journey, step: StepTo<'transmit'>, device: string): Next {
  const { node, packet, via } = step;
  const owner = journey.podOwner(packet.destination);
  const endpoint = via.gateway ?? (owner && internalAddress(owner, 4));
  if (!via.gateway) journey.unknown({ node, stage: 'encapsulate', packet }, `The far end of ${device} is not known`);
  if (!endpoint) return undefined;
  const recipient = farEnd(journey, step, { device, address: endpoint });
  const source = node.link(device)?.tunnel?.local;
  const outer = { protocol: 'ipip', overhead: ipHeaderSize(endpoint), mark: packet.mark, source } as const;
  return recipient && wrap(journey, step, { kind: 'ipip', device, recipient, endpoint }, outer);
}

export function leaveIpip(journey: Journey, step: StepTo<'decapsulate'>): Next {
  const { node, packet, wrapping } = step;
  const at = { node, stage: 'decapsulate', packet } as const;
  if (!node.has('links')) {
    journey.unknown(at, 'Its links were not collected', 'links');
    return unwrap(journey, step, wrapping.device, packet.mark);
  }
  const devices = node.entries('links')?.filter(({ name }) => deviceKind(node, name) === 'ipip') ?? [];
  const running = devices.filter(
    ({ name, tunnel }) => !isDown(node, name) && (tunnel?.local ?? packet.destination) === packet.destination,
  );
  const device = running.find(({ name }) => name === wrapping.device) ?? running[0];
  if (device) return unwrap(journey, step, device.name, packet.mark);
  const cause = { reason: 'device-down', device: wrapping.device, missing: !node.link(wrapping.device) } as const;
  return journey.drop(at, cause, `No IPIP device is up for ${packet.destination}`);
}
