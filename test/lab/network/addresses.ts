import ipaddr from 'ipaddr.js';

/** The address that lies `offset` above the start of a range. */
export function nthAddress(cidr: string, offset: number | bigint): string {
  const bytes = ipaddr.parseCIDR(cidr)[0].toByteArray();
  const value = BigInt(`0x${Buffer.from(bytes).toString('hex')}`) + BigInt(offset);
  return ipaddr.fromByteArray([...Buffer.from(value.toString(16).padStart(bytes.length * 2, '0'), 'hex')]).toString();
}

export function nthSubnet(cidr: string, length: number, index: number): string {
  const hostBits = (isIpv6(cidr) ? 128 : 32) - length;
  return `${nthAddress(cidr, BigInt(index) << BigInt(hostBits))}/${length}`;
}

export function withPrefixOf(cidr: string, address: string): string {
  return `${address}/${ipaddr.parseCIDR(cidr)[1]}`;
}

export function isIpv6(addressOrCidr: string): boolean {
  return addressOrCidr.includes(':');
}

export function isPrivate(cidr: string): boolean {
  return ipaddr.parseCIDR(cidr)[0].range() === 'private';
}

export function contains(cidr: string, address: string): boolean {
  return isIpv6(cidr) === isIpv6(address) && ipaddr.parse(address).match(ipaddr.parseCIDR(cidr));
}

/** Twelve hex digits, with colons. */
export function toMac(hex: string): string {
  return hex.replace(/..\B/g, '$&:');
}
