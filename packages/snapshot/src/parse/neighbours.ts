import type { FdbEntry, Neighbour } from '../wire/index.ts';
import { notOutputOf, ParseError, unlessMasked } from './errors.ts';
import { readRecords } from './iproute.ts';
import { defined, type JsonObject, marker, requiredText, textOf, textsOf, wordSet } from './json.ts';
import { wordAfter } from './lines.ts';
import { optional, toAddress, toInteger, toMac, toPort } from './values.ts';

const STATES = wordSet('PERMANENT NOARP REACHABLE STALE DELAY PROBE FAILED INCOMPLETE NONE');

/** On an IP tunnel the link address is an IP address, and on InfiniBand it is longer than a MAC. */
function isOtherLinkAddress(value: unknown): boolean {
  return /^\d+(?:\.\d+){3}$|::|^(?:[\da-f]{1,4}:){7}|^(?:[\da-f]{2}:){3}[\da-f]{2}$/.test(textOf(value) ?? '');
}

/** `show dev X` leaves the device out, and lists only a part of the table. */
function deviceIn(words: string[], command: string): string {
  const device = wordAfter(words, 'dev');
  if (device === undefined) throw new ParseError(`the line names no device; save the whole output of \`${command}\``);
  return device;
}

function readNeighbourLine(words: string[]): JsonObject {
  const state = words.filter((word) => STATES.has(word));
  const isStateless = words.includes('proxy') || words.includes('extern_learn') || words.includes('managed');
  if (state.length === 0 && !isStateless) throw notOutputOf('ip neigh');
  return { dst: words[0], dev: deviceIn(words, 'ip neigh'), lladdr: wordAfter(words, 'lladdr'), state };
}

function toNeighbours(record: JsonObject): Neighbour[] {
  const state = textsOf(record.state)[0] ?? 'NONE';
  const read = (): Neighbour[] => [
    defined({
      address: toAddress(record.dst),
      device: requiredText(record.dev, 'the device'),
      mac: isOtherLinkAddress(record.lladdr) ? undefined : optional(toMac, record.lladdr),
      state,
    }),
  ];
  // Learnt entries come and go, so nothing is concluded from the absence of a masked one.
  return state === 'PERMANENT' ? read() : (unlessMasked(read) ?? []);
}

export function parseNeighbours(text: string): Neighbour[] {
  return readRecords(text, readNeighbourLine, toNeighbours);
}

function readFdbLine(words: string[]): JsonObject {
  if (!/[:*<]/.test(words[0] ?? '')) throw notOutputOf('bridge fdb');
  const ifname = deviceIn(words, 'bridge fdb show');
  const [dst, port, vni, master] = ['dst', 'port', 'vni', 'master'].map((keyword) => wordAfter(words, keyword));
  return { mac: words[0], ifname, dst, port, vni, master, state: words.includes('permanent') ? 'permanent' : '' };
}

function toFdbEntries(record: JsonObject): FdbEntry[] {
  if (isOtherLinkAddress(record.mac)) return [];
  const read = (): FdbEntry[] => [
    defined({
      mac: toMac(record.mac),
      device: requiredText(record.ifname ?? record.dev, 'the device'),
      destination: optional(toAddress, record.dst),
      port: optional(toPort, record.port),
      vni: optional(toInteger, record.vni),
      master: textOf(record.master),
      permanent: marker(record.state === 'permanent'),
    }),
  ];
  return record.dst === undefined ? (unlessMasked(read) ?? []) : read();
}

export function parseFdb(text: string): FdbEntry[] {
  return readRecords(text, readFdbLine, toFdbEntries);
}
