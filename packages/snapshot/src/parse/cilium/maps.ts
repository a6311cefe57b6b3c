import type { IpcacheEntry, TunnelMapEntry } from '../../wire/index.ts';
import { notOutputOf } from '../errors.ts';
import { defined, isObject, looksLikeJson, marker, objectsOf, parseJson, textOf, textsOf } from '../json.ts';
import { forEachLine, wordsOf } from '../lines.ts';
import { splitEndpoint, toAddress, toCidr, toInteger } from '../values.ts';

const HEADING = /^(?:IP PREFIX\/ADDRESS\s+IDENTITY|TUNNEL\s+VALUE|KEY\s+VALUE\s+STATE\s+ERROR)$|^No entries found/i;
const NO_ADDRESS = ['0.0.0.0', '::'];

type ReadRow<Entry> = (key: string, value: string) => Entry;

/** The agent's API gives `{cache: [{key, value}]}`, and `cilium-dbg bpf … list -o json` gives `{key: [value]}`. */
function rowsOfJson(json: unknown, command: string): [string, string][] {
  if (!isObject(json)) throw notOutputOf(command);
  if (!('cache' in json || 'path' in json))
    return Object.entries(json).map(([key, values]) => [key, textsOf(values)[0] ?? '']);
  return objectsOf(json.cache)
    .filter((row) => row['desired-action'] !== 'to-be-deleted')
    .map(({ key, value }) => [textOf(key) ?? '', textOf(value) ?? '']);
}

/** In a cluster mesh, a key that ends in `@ID` is an address of another cluster, and is left out. */
function parseMap<Entry>(text: string, command: string, read: ReadRow<Entry>): Entry[] {
  const entries: Entry[] = [];
  const add = (key: string, value: string): void => {
    if (value === '') throw notOutputOf(command);
    if (!/@[1-9]\d*$/.test(key)) entries.push(read(key.replace(/@0$/, ''), value));
  };
  if (looksLikeJson(text)) for (const [key, value] of rowsOfJson(parseJson(text), command)) add(key, value);
  else {
    forEachLine(text, (line) => {
      const [key = '', ...value] = wordsOf(line);
      if (!HEADING.test(line)) add(key, value.join(' '));
    });
  }
  return entries;
}

/** `cilium-dbg bpf ipcache list`, or the agent's own copy of that map. */
export function parseIpcache(text: string): IpcacheEntry[] {
  const command = 'cilium-dbg bpf ipcache list';
  return parseMap(text, command, (key, value) => {
    const identity = /\bidentity=(\S+)/.exec(value)?.[1];
    const far = /\btunnelendpoint=([^\s,]+)/.exec(value)?.[1];
    if (identity === undefined || far === undefined) throw notOutputOf(command);
    const endpoint = toAddress(far);
    return defined({
      prefix: toCidr(key),
      identity: toInteger(identity, 'an identity'),
      endpoint: NO_ADDRESS.includes(endpoint) ? undefined : endpoint,
      skipsTunnel: marker(value.includes('skiptunnel')),
    });
  });
}

/** `cilium-dbg bpf tunnel list`. Its values end in the number of an encryption key, and so did its keys once. */
export function parseTunnelMap(text: string): TunnelMapEntry[] {
  return parseMap(text, 'cilium-dbg bpf tunnel list', (key, value) => ({
    address: toAddress(key.replace(/(\.\d+):\d+$/, '$1')),
    endpoint: toAddress(splitEndpoint(wordsOf(value)[0] ?? '').host),
  }));
}
