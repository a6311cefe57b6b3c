// The one form that iptables and nftables rules are both compiled to.
import type { IpSet, NftSet } from '@podpath/snapshot/wire';
import type { NatSide, Packet } from '../packet.ts';
import type { Truth } from '../truth.ts';

export interface ReturnCheck {
  /** The way back must lead through the device that the packet came in by. */
  strict: boolean;
  useMark: boolean;
}

/** What a rule may ask about, beyond the packet itself. */
export interface Surroundings {
  /** Empty where there is none, and absent where its name is not known. */
  inDevice?: string;
  outDevice?: string;
  /** The packet came in by a bridge's port, and whether it also leaves by one. */
  bridge?: 'entered' | 'crossed';
  /** As the local table says: `local`, `broadcast`, `multicast` or `unicast`. With a device, local to that one. */
  addressType(address: string, device?: string): string | undefined;
  /** Whether a route leads back to the packet's source. */
  routesBack(packet: Packet, check: ReturnCheck): Truth;
  ipset(name: string): IpSet | undefined;
  nftSet(family: string, table: string, name: string): NftSet | undefined;
}

export interface Translation {
  kind: 'nat';
  side: NatSide;
  /** `device` stands for the address of the device that the packet uses, as in MASQUERADE and REDIRECT. */
  address?: string;
  port?: number;
}

export type Verdict =
  | { kind: 'accept' | 'drop' | 'reject' | 'return' | 'continue' }
  | { kind: 'jump' | 'goto'; chain: string }
  | Translation
  /** It hands the packet to something that the facts do not show. */
  | { kind: 'opaque' };

export type Effect =
  | Truth
  | Verdict
  | { kind: 'change'; packet: Packet }
  /** One of several things happens. */
  | { kind: 'choice'; why: 'random' | 'unknown'; options: Effect[] };

/** A match or an action. A rule's statements run in order, until one is false or gives a verdict. */
export type Statement = (packet: Packet, around: Surroundings) => Effect;
export type Match = (packet: Packet, around: Surroundings) => Truth;
export type Rule = readonly Statement[];

export const OPAQUE: Verdict = { kind: 'opaque' };

export function always<Result extends Effect>(effect: Result): () => Result {
  return () => effect;
}

export function change(update: (packet: Packet) => Packet): Statement {
  return (packet) => ({ kind: 'change', packet: update(packet) });
}

export const skipTracking: Statement = change((packet) =>
  packet.connection ? packet : { ...packet, untracked: true },
);

export function deviceMatches(pattern: string, wildcard: string, device: string | undefined): Truth {
  if (device === undefined) return 'unknown';
  return pattern.endsWith(wildcard) ? device.startsWith(pattern.slice(0, -1)) : device === pattern;
}

export const TCP_FLAGS = new Map(
  ['fin', 'syn', 'rst', 'psh', 'ack', 'urg', 'ecn', 'cwr'].map((name, bit) => [name, 1 << bit]),
);

/** The walk follows a SYN, and the SYN-ACK that answers it. */
export function tcpFlagsOf(packet: Packet): number {
  return packet.direction === 'request' ? 0x02 : 0x12;
}

/** The walk follows an echo request, and its reply. */
export function icmpTypeOf({ family, direction }: Packet): number {
  if (family === 6) return direction === 'request' ? 128 : 129;
  return direction === 'request' ? 8 : 0;
}
