// Every node's ipcache has an entry for every pod of the cluster. Sent whole, each new pod would change a fact of each
// node. So a peer's range is sent as one entry, and beside it only the entries that lead somewhere else.
import type { IpcacheEntry, Route } from '@podpath/snapshot/wire';
import { addressBytes } from '../support/addresses.ts';

/** The host routes each node's pod range through this device, when a tunnel is in use. */
const ROUTER_DEVICE = 'cilium_host';

function split(prefix: string): { bits: string; length: number } {
  const [address = '', length] = prefix.split('/');
  const bits = [...addressBytes(address)].map((byte) => byte.toString(2).padStart(8, '0')).join('');
  return { bits, length: Number(length) };
}

function byRange(entries: readonly IpcacheEntry[], ranges: readonly string[]): Map<string | undefined, IpcacheEntry[]> {
  const keyOf = (bits: string, length: number): string => `${bits.length} ${bits.slice(0, length)}`;
  const parsed = ranges.map((range) => ({ range, ...split(range) }));
  const named = new Map(parsed.map(({ range, bits, length }) => [keyOf(bits, length), range]));
  const lengths = [...new Set(parsed.map(({ length }) => length))].sort((a, b) => b - a);
  const groups = new Map<string | undefined, IpcacheEntry[]>();
  for (const entry of entries) {
    const { bits, length } = split(entry.prefix);
    const range = lengths.flatMap((own) => (own <= length && named.get(keyOf(bits, own))) || [])[0];
    if (!groups.get(range)?.push(entry)) groups.set(range, [entry]);
  }
  return groups;
}

/** Of equally common endpoints, the first in sort order, so that the agent's random order never shows. */
function commonestEndpoint(entries: readonly IpcacheEntry[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { endpoint = '' } of entries) counts.set(endpoint, (counts.get(endpoint) ?? 0) + 1);
  const [first] = [...counts].sort(([a, ofA], [b, ofB]) => ofB - ofA || (a < b ? -1 : 1));
  return first?.[0] || undefined;
}

export function summariseIpcache(entries: readonly IpcacheEntry[], routes: readonly Route[]): IpcacheEntry[] {
  const ranges = routes.flatMap(({ destination, device, table }) =>
    device === ROUTER_DEVICE && !table && !/\/(32|128)$/.test(destination) ? destination : [],
  );
  return [...byRange(entries, ranges)].flatMap(([prefix, own]) => {
    const endpoint = commonestEndpoint(own);
    // The node's own pods have no endpoint, and neither has anything outside the pod ranges.
    if (prefix === undefined || endpoint === undefined) return [];
    const exceptions = own.filter((entry) => entry.endpoint !== endpoint || entry.skipsTunnel);
    return [{ prefix, endpoint }, ...exceptions.filter((entry) => entry.prefix !== prefix)];
  });
}
