// A VXLAN frame built by hand can be sent to any of a peer's addresses from an ordinary UDP socket, whatever this
// node's own tables say. So its arrival shows which address would work before anyone changes a setting.
import { addressBytes, familyOf } from '../support/addresses.ts';
import type { Target } from './target.ts';

type Inner = NonNullable<Target['inner']>;

/** Locally administered, and spells "podpa". The kernel drops a frame that claims the receiver's own MAC. */
const SOURCE_MAC = '02706f647061';
const VNI_IS_VALID = 0x08;
const UDP = 17;
const HOP_LIMIT = 64;

function words(...values: number[]): Buffer {
  return Buffer.from(values.flatMap((value) => [value >> 8, value & 0xff]));
}

/** RFC 1071. */
function checksum(bytes: Buffer): number {
  let sum = 0;
  for (let index = 0; index < bytes.length; index += 2) sum += ((bytes[index] ?? 0) << 8) + (bytes[index + 1] ?? 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >>> 16);
  return ~sum & 0xffff;
}

function udpDatagram(addresses: Buffer, port: number, payload: Buffer): Buffer {
  const length = 8 + payload.length;
  const datagram = Buffer.concat([words(port, port, length, 0), payload]);
  datagram.writeUInt16BE(checksum(Buffer.concat([addresses, words(UDP, length), datagram])) || 0xffff, 6);
  return datagram;
}

function ipv4Header(addresses: Buffer, payloadLength: number): Buffer {
  const header = Buffer.concat([words(0x4500, 20 + payloadLength, 0, 0, (HOP_LIMIT << 8) | UDP, 0), addresses]);
  header.writeUInt16BE(checksum(header), 10);
  return header;
}

function ipv6Header(addresses: Buffer, payloadLength: number): Buffer {
  return Buffer.concat([words(0x6000, 0, payloadLength, (UDP << 8) | HOP_LIMIT), addresses]);
}

export function vxlanFrame({ vni, mac, sourceAddress, address, port }: Inner, payload: Buffer): Buffer {
  const addresses = Buffer.concat([addressBytes(sourceAddress), addressBytes(address)]);
  const datagram = udpDatagram(addresses, port, payload);
  const [etherType, ipHeader] = familyOf(address) === 4 ? [0x0800, ipv4Header] : [0x86dd, ipv6Header];
  return Buffer.concat([
    Buffer.from([VNI_IS_VALID, 0, 0, 0, vni >> 16, vni >> 8, vni, 0]),
    Buffer.from(mac.replaceAll(':', '') + SOURCE_MAC, 'hex'),
    words(etherType),
    ipHeader(addresses, datagram.length),
    datagram,
  ]);
}
