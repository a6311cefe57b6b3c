// Look-ups in the map by which a BPF datapath finds the node of a pod. Like `tables.ts`, it keeps an index for each chunk.
import { type Chunk, type IpcacheEntry, isCollected } from '@podpath/snapshot/wire';
import { ADDRESS_BITS, contains, familyOf, parseCidr } from './ip.ts';
import { memoize } from './memo.ts';
import type { NodeView } from './node.ts';

const lengthOf = ({ prefix }: IpcacheEntry): number => parseCidr(prefix)?.length ?? 0;

export function isForOneAddress(entry: IpcacheEntry): boolean {
  return entry.prefix.endsWith(`/${ADDRESS_BITS[familyOf(entry.prefix)]}`);
}

const indexOf = memoize(({ entries }: Chunk<IpcacheEntry>) => ({
  byAddress: new Map(entries.filter(isForOneAddress).map((entry) => [entry.prefix.split('/')[0], entry])),
  ranges: entries.filter((entry) => !isForOneAddress(entry)),
}));

/** The entry with the longest prefix. A whole listing always has one, for the outside; a reporter's summary may not. */
export function ipcacheEntryFor({ facts: { ipcache } }: NodeView, address: string): IpcacheEntry | undefined {
  if (!isCollected(ipcache)) return undefined;
  const indexes = ipcache.chunks.map(indexOf);
  const [own] = indexes.flatMap(({ byAddress }) => byAddress.get(address) ?? []);
  if (own) return own;
  const covering = indexes.flatMap(({ ranges }) => ranges.filter(({ prefix }) => contains(prefix, address)));
  return covering.sort((a, b) => lengthOf(b) - lengthOf(a))[0];
}

/** The agent's counters of dropped packets whose reason matches, as a sentence. Undefined if they show none. */
export function describeDatapathDrops(node: NodeView | undefined, reason: RegExp): string | undefined {
  const counters = node?.gauges?.datapathDrops?.filter((one) => reason.test(one.reason) && one.recent !== 0) ?? [];
  const parts = counters.map(
    (one) =>
      `${one.recent ?? one.packets} on ${one.direction} as "${one.reason}"${one.recent ? ' in the last minutes' : ' since it booted'}`,
  );
  return parts.length > 0 ? `The datapath of ${node?.name} has dropped packets: ${parts.join('; ')}.` : undefined;
}
