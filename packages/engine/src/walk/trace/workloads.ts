// Where the pods of a workload are. Reporters send a pod's address only if a service selects it.
import type { KubeWorkload } from '@podpath/snapshot/wire';
import { cniOf, knownDevice } from '../../cni/index.ts';
import { type Placement, podParty, runningPod } from '../../reach/index.ts';
import { addressIn, type ClusterView, contains, distinct, type NodeView } from '../../view/index.ts';
import { hostOwner, knownPodOwner } from '../owners.ts';
import { podLinkOf } from '../pods.ts';

/** More than a node has pods. */
const MOST_ADDRESSES_TRIED = 300;

/** One pod of the workload, on that node if one is given. A ready one comes first. */
export function placeOf(view: ClusterView, workloads: readonly KubeWorkload[], node?: string): Placement | undefined {
  const namespace = workloads[0]?.namespace;
  const isOwn = (others: readonly KubeWorkload[] = []): boolean => others.some((one) => workloads.includes(one));
  const listed = (view.entries('pods') ?? [])
    .filter((pod) => pod.namespace === namespace && pod.ips.length > 0 && isOwn(podParty(view, pod).workloads))
    .map(({ node, ips, ready }) => ({ node, addresses: ips, ready }));
  const serving = (view.entries('endpointSlices') ?? [])
    .flatMap((slice) => (slice.namespace === namespace ? slice.endpoints : []))
    .flatMap(({ pod, ready }) => {
      const found = pod === undefined ? undefined : runningPod(view, `${namespace}/${pod}`);
      return isOwn(found?.workloads) ? [{ node: found?.node, addresses: found?.addresses, ready }] : [];
    });
  const places = [...listed, ...serving].filter(
    (place) => place.node !== undefined && place.node === (node ?? place.node),
  );
  return places.find(({ ready }) => ready) ?? places[0];
}

/** Addresses that a pod on the node could have, and that no pod with tables of its own is known to have. */
export function standInAddresses(view: ClusterView, node: NodeView): string[] {
  const cni = cniOf(view);
  const isFree = (address: string): boolean =>
    !knownPodOwner(view, address) &&
    !hostOwner(view, address) &&
    knownDevice(podLinkOf(node, address)?.device)?.each !== 'pod';
  const free = cni.families.map((family) => {
    const [range = ''] = cni.attachment(node.name, family)?.podRanges ?? [];
    const candidates = Array.from({ length: MOST_ADDRESSES_TRIED }, (_, index) => addressIn(range, index + 2));
    return distinct(candidates).find((address) => contains(range, address) && isFree(address));
  });
  return free.some(Boolean) ? distinct(free) : node.podAddresses;
}
