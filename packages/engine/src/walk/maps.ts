// How a BPF datapath finds the tunnel to a pod, by the maps that its agent reports.
import type { IpcacheEntry } from '@podpath/snapshot/wire';
import { cniOf } from '../cni/index.ts';
import { addressIn, type ClusterView, contains, familyOf, ipcacheEntryFor, type NodeView } from '../view/index.ts';
import { hostAddresses } from './owners.ts';

export interface MappedWay {
  /** Absent if the maps hold no tunnel for the address. */
  endpoint?: string;
  /** The entry that decided, as its tool prints it. */
  entry: string;
}

export function describeIpcacheEntry({ prefix, identity, endpoint = '0.0.0.0' }: IpcacheEntry): string {
  return `ipcache ${prefix}${identity === undefined ? '' : ` identity=${identity}`} tunnelendpoint=${endpoint}`;
}

/** From `node` to an address of `owner`'s pods. Undefined where the collected maps do not say. */
export function mappedWay(view: ClusterView, node: NodeView, address: string, owner: NodeView): MappedWay | undefined {
  const known = ipcacheEntryFor(node, address);
  if (!known || known.skipsTunnel) return undefined;
  if (known.endpoint) return { endpoint: known.endpoint, entry: describeIpcacheEntry(known) };
  const tunnels = node.entries('tunnelMap');
  const { podRanges = [] } = cniOf(view).attachment(owner.name, familyOf(address)) ?? {};
  const range = podRanges.find((own) => contains(own, address));
  if (!tunnels || !range) return undefined;
  const start = addressIn(range);
  const endpoint = tunnels.find((tunnel) => tunnel.address === start)?.endpoint;
  return { endpoint, entry: endpoint ? `tunnel map ${start} ${endpoint}` : describeIpcacheEntry(known) };
}

/** False also where the owner's addresses are not known in full. */
export function isWrongEndpoint(endpoint: string, owner: NodeView): boolean {
  const isKnown = owner.kube !== undefined && !owner.kube.masked && owner.kube.internalIps.length > 0;
  return isKnown && !hostAddresses(owner).includes(endpoint);
}
