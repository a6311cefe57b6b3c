// Lines of `ip route` and `route -n`, in the shape that `ip -j route` gives them.
import { notOutputOf, ParseError } from './errors.ts';
import { addUnknownWord } from './iproute.ts';
import { type JsonObject, wordSet } from './json.ts';
import { toAddress } from './values.ts';

const TYPES = wordSet('unicast local broadcast anycast multicast blackhole unreachable prohibit throw nat');
const FLAGS = wordSet(
  'onlink linkdown dead pervasive offload trap notify unresolved rt_offload rt_trap rt_offload_failed',
);

/** Keywords that take a value. Most only tune TCP, and are read so as to be skipped. */
const KEYWORDS = wordSet(`
  via dev table proto scope src metric mtu tos dsfield from pref nhid weight expires error realm realms advmss hoplimit
  window cwnd initcwnd initrwnd rtt rttvar rto_min ssthresh reordering features quickack congctl fastopen_no_cookie`);
const JSON_NAMES = new Map([
  ['via', 'gateway'],
  ['proto', 'protocol'],
  ['src', 'prefsrc'],
  ['dsfield', 'tos'],
]);

function readAttributes(words: string[]): JsonObject {
  const flags: string[] = [];
  const record: JsonObject = { flags };
  const rest = words.filter((word) => word !== 'lock').reverse();
  for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
    if (FLAGS.has(word)) flags.push(word);
    else if (word === 'via' && /^inet6?$/.test(rest.at(-1) ?? ''))
      record.via = { family: rest.pop(), host: rest.pop() };
    else if (word === 'encap') {
      record.encap = rest.pop();
      while (rest.length > 0 && !/^(?:via|dev)$/.test(rest.at(-1) ?? '')) rest.pop();
    } else if (KEYWORDS.has(word)) {
      if (rest.length === 0) throw new ParseError(`the line ends after "${word}"; it may be cut off`);
      record[JSON_NAMES.get(word) ?? word] = rest.pop();
    } else addUnknownWord(record, word);
  }
  return record;
}

export function readIpRouteLine(words: string[], previous: JsonObject | undefined): JsonObject | undefined {
  const [first = '', ...rest] = words;
  if (previous && first === 'cache') return undefined;
  if (previous && first === 'nexthop') {
    previous.nexthops ??= [];
    (previous.nexthops as JsonObject[]).push(readAttributes(rest));
    return undefined;
  }
  if (TYPES.has(first)) return { type: first, dst: rest[0], ...readAttributes(rest.slice(1)) };
  if (first !== 'default' && !/[.:*<[_]|^[A-Z]{6}|^xxx/.test(first)) throw notOutputOf('ip route');
  return { dst: first, ...readAttributes(rest) };
}

export function isRouteTable(text: string): boolean {
  return /^[ \t]*Destination[ \t]+Gateway[ \t]+Genmask/m.test(text);
}

export function lengthOfMask(mask: string): number {
  const bits = toAddress(mask)
    .split('.')
    .map((octet) => Number(octet).toString(2).padStart(8, '0'))
    .join('');
  if (!/^1*0*$/.test(bits)) throw new ParseError(`${mask} is not a netmask`);
  return bits.replaceAll('0', '').length;
}

const ROUTE_TABLE_COLUMNS = 8;
const NAMED_NETWORKS = new Map([
  ['default', '0.0.0.0'],
  ['link-local', '169.254.0.0'],
]);

/** Without -n, `route` prints a gateway's name, which hides its address as a mask would. */
function asAddressOrMask(gateway: string): string {
  return /^[a-z_]/i.test(gateway) ? `<${gateway}>` : gateway;
}

export function readRouteTableLine(words: string[]): JsonObject | undefined {
  const [destination = '', gateway = '', mask = '', flags = '', metric, , , device] = words;
  if (destination === 'Kernel' || destination === 'Destination') return undefined;
  if (words.length !== ROUTE_TABLE_COLUMNS) throw notOutputOf('route -n');
  const rejects = flags.includes('!');
  const hasDevice = !rejects && device !== '*';
  const typeWithoutDevice = rejects ? 'unreachable' : 'blackhole';
  return {
    type: hasDevice ? undefined : typeWithoutDevice,
    dst: `${NAMED_NETWORKS.get(destination) ?? destination}/${lengthOfMask(mask)}`,
    gateway: flags.includes('G') ? asAddressOrMask(gateway) : undefined,
    dev: hasDevice ? device : undefined,
    metric: metric === '-' ? undefined : metric,
    abridged: true,
  };
}
