import { BlockList, isIP } from 'node:net';
import type { IpFamily } from '@podpath/snapshot/wire';

export interface Endpoint {
  host: string;
  port: number;
}

export function familyOf(address: string): IpFamily {
  return address.includes(':') ? 6 : 4;
}

export function isPort(port: unknown): port is number {
  return Number.isInteger(port) && Number(port) >= 1 && Number(port) <= 65_535;
}

export function isCidr(text: string): boolean {
  const [address = '', length, ...rest] = text.split('/');
  if (!isIP(address) || rest.length > 0) return false;
  return length === undefined || (/^\d+$/.test(length) && Number(length) <= (familyOf(address) === 4 ? 32 : 128));
}

/** A test for membership of any of the ranges. A bare address is a range of one. */
export function inRanges(cidrs: readonly string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const cidr of cidrs) {
    const [network = '', length] = cidr.split('/');
    if (length === undefined) list.addAddress(network, `ipv${familyOf(network)}`);
    else list.addSubnet(network, Number(length), `ipv${familyOf(network)}`);
  }
  return (address) => list.check(address, `ipv${familyOf(address)}`);
}

/** Unspecified, loopback, link-local, multicast and broadcast. IPv4-mapped addresses match their IPv4 range. */
const isSpecial = inRanges([
  '0.0.0.0/8',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '224.0.0.0/4',
  '255.255.255.255',
  '::/96',
  'fe80::/10',
  'ff00::/8',
]);

export function isOrdinaryAddress(address: string): boolean {
  return isIP(address) !== 0 && !address.includes('%') && !isSpecial(address);
}

export function endpointOf(url: URL): Endpoint {
  const defaultPort = url.protocol === 'https:' ? 443 : 80;
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || defaultPort) };
}

/** `HOST:PORT`, or `[IPV6]:PORT`. */
export function parseEndpoint(text: string): Endpoint | undefined {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(text) ?? [];
  const host = bracketed ?? plain;
  return host && isPort(Number(port)) ? { host, port: Number(port) } : undefined;
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return familyOf(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`;
}

export function addressBytes(address: string): Buffer {
  if (familyOf(address) === 4) return Buffer.from(address.split('.').map(Number));
  // The URL parser rewrites a dotted tail as two groups.
  const canonical = new URL(`http://[${address}]`).hostname.slice(1, -1);
  const [head = [], tail = []] = canonical.split('::').map((part) => part.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex');
}
