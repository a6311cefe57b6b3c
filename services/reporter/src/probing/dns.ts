// Node's resolver retries, caches and reuses its port, and each of those would hide a fault.
import type { ProbeKind } from '@podpath/snapshot/wire';

const HEADER_BYTES = 12;
const RECURSION_DESIRED = 0x0100;
const IS_RESPONSE = 0x8000;
const TYPE_A_CLASS_IN = [0, 1, 0, 1];

const NO_ERROR = 0;
const NO_SUCH_NAME = 3;

/** Only an upstream that was reached can say that an outside name does not exist. */
export function isGoodAnswer(kind: ProbeKind, code: number | undefined): boolean {
  return code === NO_ERROR || (code === NO_SUCH_NAME && kind === 'dns-upstream');
}

export function dnsQuery(name: string): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt16BE(Math.floor(Math.random() * 0x10000), 0);
  header.writeUInt16BE(RECURSION_DESIRED, 2);
  header.writeUInt16BE(1, 4);
  const labels = name.split('.').filter(Boolean);
  const encoded = labels.flatMap((label) => [label.length, ...Buffer.from(label, 'latin1')]);
  return Buffer.concat([header, Buffer.from([...encoded, 0, ...TYPE_A_CLASS_IN])]);
}

/** The response code, or undefined if this is not the reply to the query. */
export function responseCode(query: Buffer, reply: Buffer): number | undefined {
  if (reply.length < HEADER_BYTES || reply.readUInt16BE(0) !== query.readUInt16BE(0)) return undefined;
  const flags = reply.readUInt16BE(2);
  return flags & IS_RESPONSE ? flags & 0xf : undefined;
}
