import { familyOf, type NodeView } from '../../view/index.ts';
import type { Journey, Next, StepTo, Wrapping } from '../journey.ts';
import { type Packet, scrubbed, socketAddress } from '../packet.ts';
import { isLocal } from '../route.ts';
import type { DropCause, Headers } from '../types.ts';

/** VXLAN over WireGuard is two deep. More than this means that a tunnel's outer packets are routed into a tunnel again. */
const MAX_WRAPPINGS = 3;
const NAMES = { vxlan: 'VXLAN', ipip: 'IPIP', wireguard: 'WireGuard' };

export interface Outer extends Pick<Headers, 'protocol' | 'sourcePort' | 'destinationPort'> {
  overhead: number;
  mark: number;
  source?: string;

  entry?: string;
}

export function ipHeaderSize(address: string): number {
  return familyOf(address) === 4 ? 20 : 40;
}

/** Puts the packet into a tunnel. The node then sends the outer packet like any of its own. */
export function wrap(
  journey: Journey,
  { node, packet: inner, via }: StepTo<'transmit'>,
  tunnel: Omit<Wrapping, 'sender' | 'via' | 'inner'>,
  outer: Outer,
): Next {
  const { kind, device, endpoint } = tunnel;
  const { overhead, source = '', entry, ...transport } = outer;
  const at = { node, stage: 'encapsulate', packet: inner, entry } as const;
  if (
    journey.wrappings.length >= MAX_WRAPPINGS ||
    journey.wrappings.some((around) => around.sender === node && around.device === device)
  ) {
    return journey.drop(
      at,
      { reason: 'misrouted' },
      `The outer packets of ${device} are routed into a tunnel again and again`,
    );
  }
  if (source && node.has('addresses') && !isLocal(node, source)) {
    return journey.drop(at, { reason: 'no-route' }, `${device} sends from ${source}, which this node no longer has`);
  }
  journey.pass(at, `${device} wraps it in ${NAMES[kind]} for ${socketAddress(endpoint, outer.destinationPort)}`);
  journey.wrappings.push({ ...tunnel, sender: node, via, inner });
  const packet: Packet = {
    ...transport,
    family: familyOf(endpoint),
    source,
    destination: endpoint,
    size: inner.size + overhead,
    direction: inner.direction,
  };
  return { to: 'send', node, packet };
}

/** The node at a tunnel's far end. Undefined when the walk ends here. */
export function farEnd(
  journey: Journey,
  { node, packet }: StepTo<'transmit'>,
  end: Omit<Extract<DropCause, { reason: 'endpoint-unowned' }>, 'reason'>,
): NodeView | undefined {
  const { device, address } = end;
  const at = { node, stage: 'encapsulate', packet } as const;
  const cause = { reason: 'endpoint-unowned', ...end } as const;
  if (isLocal(node, address))
    return journey.drop(at, cause, `${device} sends it to ${address}, which is this node's own address`);
  const owner = journey.hostOwner(address);
  if (owner) return owner;
  const expected = journey.ownerOf(packet.destination);
  const text = `${device} sends it to ${address}, which no node is known to have`;
  if (expected?.kube && !expected.kube.masked && expected.has('addresses')) return journey.drop(at, cause, text);
  journey.unknown(at, text);
  return expected;
}

/** Takes the packet out of its tunnel, and in through the tunnel's device. */
export function unwrap(
  journey: Journey,
  { node, wrapping }: StepTo<'decapsulate'>,
  device: string | undefined,
  mark: number,
): Next {
  journey.wrappings.pop();
  const packet = { ...scrubbed(wrapping.inner), mark };
  if (device) journey.pass({ node, stage: 'decapsulate', packet }, `${device} takes it out of ${NAMES[wrapping.kind]}`);
  return { to: 'receive', node, packet, device };
}
