// Which addresses a customer's URL may lead to.
import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
/** Azure serves its platform endpoint to every machine at this public-looking address. */
const AZURE_PLATFORM = '168.63.129.16';
/** Nothing private lives here, and labs use these ranges in place of public ones. */
const DOCUMENTATION = ['192.0.2.0/24', '198.51.100.0/24', '203.0.113.0/24', '2001:db8::/32'].map((range) =>
  ipaddr.parseCIDR(range),
);

export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  const within = (range: typeof NAT64): boolean => range[0].kind() === address.kind() && address.match(range);
  if (DOCUMENTATION.some(within)) return true;
  if (within(NAT64)) return isPublicAddress(address.toByteArray().slice(-4).join('.'));
  if (address.kind() === 'ipv6' && !within(GLOBAL_IPV6)) return false;
  return address.range() === 'unicast' && address.toString() !== AZURE_PLATFORM;
}

export const ALLOW_PRIVATE_HINT = 'the operator can allow it with PODPATH_ALLOW_PRIVATE_WEBHOOKS=true';

/** Why a URL is refused as it is written, if it is. A name is judged later, by the addresses that it resolves to. */
export function urlRefusal(url: URL): string | undefined {
  // The URL parser has already turned octal, hexadecimal and short IPv4 spellings into the dotted one.
  const host = url.hostname.replace(/^\[|\]$|\.$/g, '');
  const isPrivate = ipaddr.isValid(host) ? !isPublicAddress(host) : /(^|\.)localhost$/.test(host);
  if (isPrivate) return `${host} is a private, loopback or link-local address; ${ALLOW_PRIVATE_HINT}`;
  if (url.protocol !== 'https:') return `the URL does not start with https://; ${ALLOW_PRIVATE_HINT}`;
  return undefined;
}
