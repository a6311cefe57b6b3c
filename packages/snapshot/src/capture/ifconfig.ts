// `ifconfig`, of net-tools old and new and of BusyBox, rewritten line for line as `ip addr` would print it.
import { atLine, notOutputOf } from '../parse/errors.ts';
import { lengthOfMask } from '../parse/route-text.ts';

export const IFCONFIG_HEADER = /^(\S{1,32}?)(?:: flags=\d+<([A-Z_,]*)>\s+mtu (\d+)|\s+Link encap:)/;
const OLD_FLAGS = /^\s+([A-Z ]{0,200})MTU:(\d+)/;

/** The old format has a device's flags and MTU on one of the next few lines. */
const MOST_LINES_TO_FLAGS = 40;

export function isIfconfig(text: string): boolean {
  return IFCONFIG_HEADER.test(text.trimStart());
}

function scopeOf(address: string): string {
  if (/^127\.|^::1$/.test(address)) return 'host';
  return /^fe80:/i.test(address) ? 'link' : 'global';
}

function header(name: string, flags: string[], mtu: string | undefined): string {
  if (!mtu) throw notOutputOf('ifconfig');
  return `0: ${name}: <${flags.join(',')}> mtu ${mtu}`;
}

function detail(line: string): string {
  const [, mac] = /^\s+ether (\S+)/.exec(line) ?? [];
  if (mac) return `link/ether ${mac}`;
  const [, address, mask] = /^\s+inet (?:addr:)?(\S+)\s.*?(?:netmask |Mask:)(\S+)/.exec(line) ?? [];
  if (address && mask) return `inet ${address}/${lengthOfMask(mask)} scope ${scopeOf(address)}`;
  const [, address6, length] = /^\s+inet6 (?:addr: ?)?([^\s/]+)(?:\/|\s+prefixlen )(\d+)/.exec(line) ?? [];
  if (address6) return `inet6 ${address6}/${length} scope ${scopeOf(address6)}`;
  if (/^\S|^\s+inet/.test(line)) throw notOutputOf('ifconfig');
  return '';
}

export function ifconfigAsIpAddr(text: string): string {
  const lines = text.split('\n');
  const rewrite = (line: string, index: number): string => {
    const [, name, flags, mtu] = IFCONFIG_HEADER.exec(line) ?? [];
    if (!name) return detail(line);
    // `eth0:1` is a further address of the device above it.
    if (name.includes(':')) return '';
    if (mtu) return header(name, flags?.split(',') ?? [], mtu);
    const below = lines.slice(index, index + MOST_LINES_TO_FLAGS).find((next) => OLD_FLAGS.test(next));
    const [, oldFlags = '', oldMtu] = OLD_FLAGS.exec(below ?? '') ?? [];
    const mac = /HWaddr ((?:\w\w:){5}\w\w)$/.exec(line)?.[1];
    return `${header(name, oldFlags.trim().split(/ +/), oldMtu)}${mac ? `\nlink/ether ${mac}` : ''}`;
  };
  return lines.map((line, index) => atLine(index + 1, () => rewrite(line, index))).join('\n');
}
