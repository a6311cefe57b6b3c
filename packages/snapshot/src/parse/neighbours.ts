import type { FdbEntry, Neighbour } from '../wire/index.ts';
import { IncompleteError, notOutputOf, unlessMasked } from './errors.ts';
import { readRecords } from './iproute.ts';
import { defined, type JsonObject, marker, textOf, textsOf, wordSet } from './json.ts';
import { wordAfter } from './lines.ts';
import { optional, toAddress, toInteger, toMac, toPort } from './values.ts';

const STATES = wordSet('PERMANENT NOARP REACHABLE STALE DELAY PROBE FAILED INCOMPLETE NONE');

const FDB_WORDS = wordSet('dev self master permanent static');

/** On an IP tunnel the link address is an IP address, and on InfiniBand it is longer than a MAC. */
function isOtherLinkAddress(value: unknown): boolean {
  return /^\d+(?:\.\d+){3}$|::|^(?:[\da-f]{1,4}:){7}|^(?:[\da-f]{2}:){3}[\da-f]{2}$/.test(textOf(value) ?? '');
}

/** `show dev X` leaves the device out of its lines. */
function deviceOf(named: unknown, shown: string | undefined): string {
  const device = textOf(named) ?? shown;
  if (!device) throw new IncompleteError('its entries name no device; save the whole table, without `dev`');
  return device;
}

function readNeighbourLine(words: string[]): JsonObject {
  const state = words.filter((word) => STATES.has(word));
  const isStateless = words.includes('proxy') || words.includes('extern_learn') || words.includes('managed');
  if (state.length === 0 && !isStateless) throw notOutputOf('ip neigh');
  return { dst: words[0], dev: wordAfter(words, 'dev'), lladdr: wordAfter(words, 'lladdr'), state };
}

function toNeighbours(record: JsonObject, device: string | undefined): Neighbour[] {
  const state = textsOf(record.state)[0] ?? 'NONE';
  const read = (): Neighbour[] => [
    defined({
      address: toAddress(record.dst),
      device: deviceOf(record.dev, device),
      mac: isOtherLinkAddress(record.lladdr) ? undefined : optional(toMac, record.lladdr),
      state,
    }),
  ];
  // Learnt entries come and go, so nothing is concluded from the absence of a masked one.
  return state === 'PERMANENT' ? read() : (unlessMasked(read) ?? []);
}

/** `ip neigh`. `device` is the one that the command was limited to, if any. */
export function parseNeighbours(text: string, device?: string): Neighbour[] {
  return readRecords(text, readNeighbourLine, (record) => toNeighbours(record, device));
}

function readFdbLine(words: string[]): JsonObject {
  if (!words.some((word) => FDB_WORDS.has(word))) throw notOutputOf('bridge fdb');
  const [ifname, dst, port, vni, master] = ['dev', 'dst', 'port', 'vni', 'master'].map((keyword) =>
    wordAfter(words, keyword),
  );
  return { mac: words[0], ifname, dst, port, vni, master, state: words.includes('permanent') ? 'permanent' : '' };
}

function toFdbEntries(record: JsonObject, device: string | undefined): FdbEntry[] {
  if (isOtherLinkAddress(record.mac)) return [];
  const read = (): FdbEntry[] => [
    defined({
      mac: toMac(record.mac),
      device: deviceOf(record.ifname ?? record.dev, device),
      destination: optional(toAddress, record.dst),
      port: optional(toPort, record.port),
      vni: optional(toInteger, record.vni),
      master: textOf(record.master),
      permanent: marker(record.state === 'permanent'),
    }),
  ];
  return record.dst === undefined ? (unlessMasked(read) ?? []) : read();
}

/** `bridge fdb`. `device` is as for `parseNeighbours`. */
export function parseFdb(text: string, device?: string): FdbEntry[] {
  return readRecords(text, readFdbLine, (record) => toFdbEntries(record, device));
}
