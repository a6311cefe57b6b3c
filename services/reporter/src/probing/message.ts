// A probe and its reply are each one line: a MAC, JSON, and for a request enough padding to outweigh any reply.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { ProbeKind } from '@podpath/snapshot/wire';
import type { Flags } from './target.ts';

export interface ProbeRequest extends Flags {
  nonce: string;
  kind: ProbeKind;
  from: string;
  /** Absent when any node may answer, as behind a Service. */
  to?: string;
  /** The address that the sender aimed at. */
  address: string;
  /** The train that it belongs to, whose datagrams the responder counts. */
  train?: string;
}

export interface ProbeReply {
  nonce: string;
  node: string;
  /** To a train: how many of its datagrams have arrived. That tells loss on the way out from loss on the way back. */
  seen?: number;
  /** To a train: how late the responder's timers run. */
  lateMs?: number;
  /** To a train: the responder's own socket has lately dropped datagrams. */
  full?: true;
}

/** Signed along with the text, so that a reply sent back to a responder is not a request. */
type Direction = 'request' | 'reply';

const MAC_CHARACTERS = 22;
/** A reply with the longest node name fits in this. */
const MIN_REQUEST_BYTES = 368;
/** A request between two nodes with the longest names fits in this. */
export const MAX_LINE_BYTES = 1024;
export const NEWLINE = 0x0a;

export function newNonce(): string {
  return Math.random().toString(36).slice(2);
}

function sign(key: string, direction: Direction, json: string): string {
  return createHmac('sha256', key).update(`${direction} ${json}`).digest('base64url').slice(0, MAC_CHARACTERS);
}

function seal(key: string, direction: Direction, message: object, minBytes: number): Buffer {
  const json = JSON.stringify(message);
  const line = `${sign(key, direction, json)}${json}`;
  const packet = Buffer.allocUnsafe(Math.max(minBytes, Buffer.byteLength(line) + 1)).fill(' ');
  packet.write(line);
  packet[packet.length - 1] = NEWLINE;
  return packet;
}

function unseal<Message>(key: string, direction: Direction, packet: Buffer): Message | undefined {
  if (packet.length <= MAC_CHARACTERS) return undefined;
  const json = packet.toString('utf8', MAC_CHARACTERS, MAX_LINE_BYTES).trimEnd();
  const authentic = timingSafeEqual(packet.subarray(0, MAC_CHARACTERS), Buffer.from(sign(key, direction, json)));
  return authentic ? JSON.parse(json) : undefined;
}

export function sealRequest(key: string, request: ProbeRequest, bytes = 0): Buffer {
  return seal(key, 'request', request, Math.max(bytes, MIN_REQUEST_BYTES));
}

export function sealReply(key: string, reply: ProbeReply): Buffer {
  return seal(key, 'reply', reply, 0);
}

export function openRequest(key: string, packet: Buffer): ProbeRequest | undefined {
  return unseal(key, 'request', packet);
}

export function openReply(key: string, packet: Buffer): ProbeReply | undefined {
  return unseal(key, 'reply', packet);
}
