import type { Address, Link } from '../wire/index.ts';
import { notOutputOf, ParseError, unlessMasked } from './errors.ts';
import { readRecords } from './iproute.ts';
import {
  defined,
  type JsonObject,
  marker,
  objectOf,
  objectsOf,
  requiredText,
  textOf,
  textsOf,
  unlessEmpty,
  wordSet,
} from './json.ts';
import { wordAfter } from './lines.ts';
import { isMac, optional, toAddress, toInteger, toMac, toPort, toPrefixLength } from './values.ts';

const TUNNEL_KINDS = wordSet('vxlan geneve ipip ip6tnl');
const COMMON_KINDS = wordSet('veth bridge bond vlan dummy tun wireguard macvlan ipvlan vrf sit gre gretap netkit');

/** Lines about lifetimes, other names, statistics, virtual functions, BPF programs and a master's view of its port. */
const UNUSED_LINE = /^(?:valid_lft|altname|alias|[RT]X:?|\d+|vf|prog\/\w+|xdp\w*:?|\w+_slave|addrgenmode|numtxqueues)$/;

function readHeader(words: string[]): JsonObject {
  const [, name = '', flags = ''] = words;
  if (!name.endsWith(':') || !/^<.*>$/.test(flags)) throw notOutputOf('ip addr');
  if (!words.includes('mtu')) throw new ParseError('the device has no MTU; the line may be cut off');
  return {
    ifname: name.slice(0, -1).split('@')[0],
    flags: flags.slice(1, -1).split(','),
    mtu: wordAfter(words, 'mtu'),
    operstate: wordAfter(words, 'state'),
    master: wordAfter(words, 'master'),
    addr_info: [],
  };
}

function readAddress(words: string[]): JsonObject {
  const [local, length] = words[1]?.split('/') ?? [];
  const prefixlen = length ?? wordAfter(words, 'peer')?.split('/')[1];
  // Checked here as well as later, so that an error names this line and not the device's.
  unlessMasked(() => toPrefixLength(prefixlen, toAddress(local)));
  return {
    family: words[0],
    local,
    prefixlen,
    scope: wordAfter(words, 'scope'),
    secondary: words.includes('secondary'),
  };
}

function readDetails(words: string[]): JsonObject {
  const [kind = ''] = words;
  if (!TUNNEL_KINDS.has(kind)) return { info_kind: kind };
  const [id, port, local, link] = ['id', 'dstport', 'local', 'dev'].map((keyword) => wordAfter(words, keyword));
  return { info_kind: kind, info_data: { id, port, local, link } };
}

/** The details of -d are wider than a terminal, and end in sizes that nothing here needs. */
function isWrappedTail(words: string[]): boolean {
  return words.includes('gso_max_size') && !words.includes('dstport');
}

function readLine(words: string[], device: JsonObject | undefined): JsonObject | undefined {
  const [first = ''] = words;
  if (/^\d+:$/.test(first)) return readHeader(words);
  // Old releases say this when a device has more virtual functions than fit in their buffer.
  if (words.join(' ') === 'Message truncated') return undefined;
  if (!device) throw notOutputOf('ip addr');
  const { kindFollows } = device;
  device.kindFollows = false;

  if (first.startsWith('link/')) {
    device.link_type = first.slice('link/'.length);
    device.address = words[1];
    // With -d, the queue counts close the details. If they are not on this line, the next one names the kind.
    device.kindFollows = words.includes('promiscuity') && !words.includes('numtxqueues');
  } else if (first === 'inet' || first === 'inet6') {
    (device.addr_info as JsonObject[]).push(readAddress(words));
  } else if (!UNUSED_LINE.test(first)) {
    if (kindFollows || TUNNEL_KINDS.has(first) || COMMON_KINDS.has(first)) device.linkinfo = readDetails(words);
    else if (!isWrappedTail(words)) throw notOutputOf('ip addr');
  }
  return undefined;
}

function toTunnel(data: JsonObject): Link['tunnel'] {
  const local = data.local ?? data.local6;
  const tunnel = defined({
    vni: optional(toInteger, data.id),
    port: optional(toPort, data.port),
    local: local === 'any' ? undefined : unlessMasked(() => optional(toAddress, local)),
    device: textOf(data.link),
  });
  return unlessEmpty(tunnel);
}

/** Tunnels and InfiniBand have other kinds of link address. */
function macOf(device: JsonObject): string | undefined {
  const hasMac = device.link_type === 'ether' || isMac(textOf(device.address) ?? '');
  return hasMac ? unlessMasked(() => toMac(device.address)) : undefined;
}

function nameOf(device: JsonObject): string {
  return requiredText(device.ifname, "the device's name");
}

function toLink(device: JsonObject): Link {
  if (!Array.isArray(device.flags)) throw notOutputOf('ip link');
  const details = objectOf(device.linkinfo);
  const kind = textOf(details.info_kind);
  return defined({
    name: nameOf(device),
    up: textsOf(device.flags).includes('UP'),
    state: textOf(device.operstate),
    mtu: optional(toInteger, device.mtu),
    mac: macOf(device),
    kind,
    master: textOf(device.master),
    tunnel: TUNNEL_KINDS.has(kind ?? '') ? toTunnel(objectOf(details.info_data)) : undefined,
  });
}

function toDeviceAddress(device: string, info: JsonObject): Address {
  const address = toAddress(info.local);
  return defined({
    device,
    address,
    prefixLength: toPrefixLength(info.prefixlen, address),
    scope: textOf(info.scope),
    secondary: marker(info.secondary),
  });
}

function toAddresses(device: JsonObject): Address[] {
  if (!Array.isArray(device.addr_info)) throw notOutputOf('ip addr');
  const infos = objectsOf(device.addr_info).filter((info) => unlessEmpty(info));
  return infos.flatMap((info) => {
    const read = (): Address => toDeviceAddress(nameOf(device), info);
    // No pod traffic uses a link-local address, so a masked one is not missed. A masked IPv6 address, which is
    // often a node's only public one, must not cost it the IPv4 addresses.
    const isIpv6 = info.family === 'inet6';
    return info.scope === 'link' || isIpv6 ? (unlessMasked(read) ?? []) : read();
  });
}

/** `ip link` or `ip addr`, with or without -d and -j. */
export function parseLinks(text: string): Link[] {
  return readRecords(text, readLine, (device) => [toLink(device)]);
}

export function parseAddresses(text: string): Address[] {
  return readRecords(text, readLine, toAddresses);
}
